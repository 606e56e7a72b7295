package arbor

import (
	"context"
	"encoding/json"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/load"
	"github.com/arbor-store/arbor/bench/proc"
)

// loadBytes is about how large a transaction of Fill may be.
const loadBytes = 1_000_000

// home is the Organization that holds a kind's resources.
func home(kind fixture.Kind) string { return kind.Plural() }

func member(kind fixture.Kind, i int) New {
	return New{Kind: kind.Name, Parent: "organizations/" + home(kind), Name: kind.NameOf(i), Spec: kind.Spec(i)}
}

func memberPath(kind fixture.Kind, i int) string {
	return kind.Plural() + "/" + home(kind) + "/" + kind.NameOf(i)
}

// Fill registers a kind, loads it, and waits until its indexes are in use.
func (s *System) Fill(ctx context.Context, kind fixture.Kind, n int) error {
	definition := DefinitionOf(kind.Name, "Organization", kind.Schema)
	if kind.Indexes != nil {
		pointers, _ := json.Marshal(kind.Indexes)
		definition.Spec = strings.TrimSuffix(definition.Spec, "}") + `,"indexes":` + string(pointers) + "}"
	}
	if err := s.Put(definition, Organization(home(kind))); err != nil {
		return err
	}
	bulk := Bulk{Parallel.Clients, min(Parallel.Size, loadBytes/len(kind.Spec(0)))}
	if err := s.Load(ctx, bulk, n, func(i int) New { return member(kind, i) }); err != nil {
		return err
	}
	return s.AwaitReady(ctx, func() error {
		return s.Query(`{ kind(name: "`+kind.Plural()+`") { rebuilding } }`, load.Contains(`"rebuilding":false`, 1))
	})
}

func (s *System) CreateIn(kind fixture.Kind, i int) error { return s.Put(member(kind, i)) }

func (s *System) SpecIn(kind fixture.Kind, i int) (any, error) {
	var answer struct {
		Data struct{ Resource struct{ Spec any } }
	}
	err := s.Send(getResource.With(`{"ref":"`+memberPath(kind, i)+`"}`), load.Into(&answer))
	return answer.Data.Resource.Spec, err
}

func (s *System) WriteStatusIn(kind fixture.Kind, i int, status string) error {
	return s.SetStatus(memberPath(kind, i), status)
}

// StartController builds the program in arbor/controller, so that it has the working tree's client, and runs it.
func (s *System) StartController(ctx context.Context) (*proc.Process, error) {
	program := filepath.Join(s.dir, "controller")
	if _, err := proc.Output(ctx, "", "go", "build", "-o", program, "./arbor/controller"); err != nil {
		return nil, err
	}
	env := []string{"ARBOR_URL=" + s.URL, "ARBOR_TOKEN=" + s.Token, "SSL_CERT_FILE=" + s.certFile}
	return proc.Server{Program: program, Env: env, Dir: s.dir, StopSignal: syscall.SIGKILL}.Start()
}
