package growth

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/arbor-store/arbor/bench/arbor"
	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/load"
	"github.com/arbor-store/arbor/bench/postgres"
	"github.com/arbor-store/arbor/bench/proc"
)

const (
	basicKinds = 3
	rareLabels = 10
)

var (
	tenThousand = fixture.Tree{Widgets: 100, Gadgets: 9899}
	hundred     = fixture.Tree{Widgets: 9, Gadgets: 90}
	probe       = arbor.Tree{Tree: hundred, Name: "probe"}
)

// site is a store of one size: so many trees of 10,000, and the probe.
type site struct {
	// Server is set during a visit.
	*arbor.Server
	build        arbor.Build
	root         string
	trees, kinds int
	// guards counts the protected resources that have a reference.
	guards int
}

func (s *site) String() string {
	return fmt.Sprintf("%d resources and %d kinds", s.trees*tenThousand.Nodes()+s.guards, s.kinds)
}

func (s *site) dir() string { return filepath.Join(s.root, strings.ReplaceAll(s.String(), " ", "-")) }

func base(i int) arbor.Tree { return arbor.Tree{Tree: tenThousand, Name: fmt.Sprintf("base-%03d", i)} }

// scratchPrefix starts the names of the trees that checks make. No check leaves one for the next.
const scratchPrefix = "scratch-"

func scratch(name any, tree fixture.Tree) arbor.Tree {
	return arbor.Tree{Tree: tree, Name: fmt.Sprint(scratchPrefix, name)}
}

// running has the server run for as long as use does, so that only one runs at a time.
func (s *site) running(ctx context.Context, use func() error) error {
	if err := s.fill(ctx); err != nil {
		return fmt.Errorf("load %s: %w", s, err)
	}
	return s.serve(ctx, use)
}

func (s *site) serve(ctx context.Context, use func() error) (err error) {
	if s.Server, err = s.build.Dev(ctx, s.dir(), nil); err != nil {
		return err
	}
	defer s.Stop()
	return use()
}

// visit is running, on a store that is at rest and as it was loaded.
func (s *site) visit(ctx context.Context, use func() error) error {
	return s.running(ctx, func() error {
		if err := s.tidy(ctx); err != nil {
			return err
		}
		return use()
	})
}

// fill loads the store, unless that has been done. A load that was cut short starts again.
func (s *site) fill(ctx context.Context) error {
	mark := filepath.Join(s.dir(), "loaded")
	if _, err := os.Stat(mark); err == nil {
		return nil
	}
	if err := os.RemoveAll(s.dir()); err != nil {
		return err
	}
	if err := os.MkdirAll(s.dir(), 0o755); err != nil {
		return err
	}
	if err := s.serve(ctx, func() error { return s.load(ctx) }); err != nil {
		return err
	}
	return os.WriteFile(mark, nil, 0o600)
}

func (s *site) anyGadget() string {
	for {
		if i := rand.IntN(tenThousand.Gadgets); alwaysGadget(i) {
			return base(rand.IntN(s.trees)).GadgetPath(i)
		}
	}
}

// tidy undoes whatever an earlier check has done, even one that was interrupted.
func (s *site) tidy(ctx context.Context) error {
	if err := postgres.DelayCommits(ctx, s.DatabaseURL, 0); err != nil {
		return err
	}
	var found struct {
		Data struct {
			Resources struct{ Nodes []struct{ Path string } }
		}
	}
	query := fmt.Sprintf(`{ resources(filter: {kinds: ["organizations"], nameContains: %q}) { nodes { path } } }`, scratchPrefix)
	if err := s.Query(query, load.Contains(`"nodes"`, 1), load.Into(&found)); err != nil {
		return err
	}
	for _, root := range found.Data.Resources.Nodes {
		release := fmt.Sprintf(`mutation { removeFinalizer(finalizer: %q, filter: {under: %q}) { remaining } }`, arbor.Finalizer, root.Path)
		if err := s.Query(release, load.Contains(`"remaining":0`, 1)); err != nil {
			return err
		}
		// A tombstone goes by itself once it is released, and may be gone before it is deleted again.
		if err := s.Delete(root.Path); err != nil && s.ExpectGone(root.Path) != nil {
			return err
		}
		if err := proc.Await(ctx, 100*time.Millisecond, func() error { return s.ExpectGone(root.Path) }); err != nil {
			return err
		}
	}
	return postgres.AwaitQuiet(ctx, s.DatabaseURL)
}
