package upgrade

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"strings"

	"github.com/arbor-store/arbor/bench/arbor"
	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/postgres"
)

//go:embed fill.sql
var fillScript string

const (
	firstMigration = "../migrations/0001_resource_store.up.sql"
	firstMark      = `
		CREATE TABLE resource_store.schema_migrations (version bigint PRIMARY KEY, dirty boolean NOT NULL);
		INSERT INTO resource_store.schema_migrations VALUES (1, false)`
)

// fill makes a database in the first format, and returns its URL. It is a new one, since the server's own has settings for the planner.
func fill(ctx context.Context, server *postgres.Server, organizations int) (string, error) {
	tables, err := os.ReadFile(firstMigration)
	if err != nil {
		return "", err
	}
	if err := postgres.Exec(ctx, server.URL, `CREATE DATABASE upgrade`); err != nil {
		return "", err
	}
	url := strings.Replace(server.URL, "/postgres?", "/upgrade?", 1)
	return url, postgres.Exec(ctx, url, `CREATE SCHEMA resource_store`, string(tables), firstMark,
		setting("organizations", organizations), setting("spec", fixture.Spec(0)),
		setting("definitions", "["+arbor.Definition("Widget", "Organization").Spec+","+arbor.Definition("Gadget", "Widget").Spec+"]"),
		fillScript, `VACUUM ANALYZE`, `CHECKPOINT`)
}

func setting(name string, value any) string { return fmt.Sprintf(`SET bench.%s = $$%v$$`, name, value) }
