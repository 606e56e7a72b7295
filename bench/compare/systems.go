package compare

import (
	"context"

	"github.com/arbor-store/arbor/bench/arbor"
	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/kubernetes"
	"github.com/arbor-store/arbor/bench/load"
	"github.com/arbor-store/arbor/bench/postgraphile"
	"github.com/arbor-store/arbor/bench/proc"
)

const (
	arborName        = "arbor"
	kubernetesName   = "kubernetes"
	postgraphileName = "postgraphile"
	floorName        = "pgbench"
)

// system is a server under measurement. A method checks the answer that it gets, unless it returns it or takes checks.
type system interface {
	// Plant creates the Organization and its widgets. The other methods then work on that tree.
	Plant(context.Context, fixture.Tree) error
	Create(gadget int) error
	// Settle does, untimed, whatever makes the system faster once the tree is complete.
	Settle(context.Context) error
	Get(gadget int) error
	WriteStatus(gadget int, status string) error
	Page() error
	Tree(withSpecs bool) error
	// Clear returns once all of the tree is gone.
	Clear(context.Context) error
	// Fill readies a kind, and gives it its first n resources by the fastest way. The tree is not cleared after that.
	Fill(ctx context.Context, kind fixture.Kind, n int) error
	// CountSizes returns how many items have each size.
	CountSizes() (map[string]int, error)
	Processes() (server, database []int, err error)
	Stop()
}

// controlPlane is a system with watches, whose Clear is a cascading deletion through its API.
type controlPlane interface {
	system
	// WatchKind returns a stream of every later change to a kind's resources.
	WatchKind(ctx context.Context, plural string) (load.Stream, error)
	CreateIn(kind fixture.Kind, i int) error
	SpecIn(kind fixture.Kind, i int) (any, error)
	WriteStatusIn(kind fixture.Kind, i int, status string) error
	// StartController runs a program that makes every task ready.
	StartController(context.Context) (*proc.Process, error)
}

// graphQLServer is a system with a field for each member of a spec.
type graphQLServer interface {
	// PrepareTyped makes the tree readable by TypedPage and TypedTree.
	PrepareTyped(context.Context) error
	TypedPage(...load.Check) error
	TypedTree(...load.Check) error
	// Top reads the items of a size that have the most replicas.
	Top(size string, checks ...load.Check) error
}

var (
	_ = []controlPlane{&arbor.System{}, &kubernetes.System{}}
	_ = []graphQLServer{&arbor.System{}, &postgraphile.System{}}
)
