package wide

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/arbor-store/arbor/bench/load"
)

// commands are arborctl's, which calls the server through the Go client. Those that read a file follow the one that writes it.
var commands = slices.Concat(plain(
	`kinds`, `schema`, `whoami`, `quota acme`, `!leases`, `!token create --grant read,under=$root`, `!token list`,
	`get $leaf -o yaml`, `get $kind --limit 1000`, `get --under $root -o name`, `get -l tier=rare`, `tree $root`, `tree $root --depth 1`,
	`history $leaf -o diff`, `history --under $root`, `patch $leaf -p {"spec":{"replicas":#}}`, `restore $leaf --revision 1`,
	`delete $leaf --dry-run`, `delete $hub --dry-run`, `!pending`, `!why $stuck`, `why $root`,
	`export $leaf`, `!export --under $hub > hub.yaml`,
), []operation{{text: `!apply --batches -f hub.yaml`, once: true}})

// deletions leave nothing of the shape, so they come last.
var deletions = []operation{{text: `delete $root --yes --wait`, once: true}}

func (v visit) timeCLI(ctx context.Context) error {
	if err := os.WriteFile(filepath.Join(v.dir, "crds.json"), crds(), 0o600); err != nil {
		return err
	}
	return v.take(ctx, v.arborctl, framed("arborctl ", `...`, slices.Concat(commands, v.shape.commands)...)...)
}

func (v visit) timeDeletion(ctx context.Context) error {
	return v.take(ctx, v.arborctl, framed("arborctl ", `...`, deletions...)...)
}

func (v visit) arborctl(ctx context.Context, o operation, token string) (outcome, error) {
	program, err := filepath.Abs(filepath.Join(string(*v.build), "arborctl"))
	if err != nil {
		return outcome{}, err
	}
	var out, log bytes.Buffer
	args, file, redirected := strings.Cut(v.landmarks.plain.Replace(o.text), " > ")
	cmd := exec.CommandContext(ctx, program, strings.Fields(args)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = v.dir, []string{"ARBOR_SERVER=" + v.server.URL, "ARBOR_TOKEN=" + token}, &out, &log
	millis, failure := load.Time(cmd.Run)
	got := outcome{millis: millis, bytes: out.Len()}
	if failure != nil {
		got.complaint = fmt.Sprintf("%v: %s", failure, log.String())
	}
	if redirected {
		err = os.WriteFile(filepath.Join(v.dir, file), out.Bytes(), 0o600)
	}
	return got, err
}
