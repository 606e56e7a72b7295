package compare

import (
	"context"
	"maps"
	"strings"

	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/floor"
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

var systemNames = []string{arborName, kubernetesName, postgraphileName, floorName}

// system is a server under measurement. Each method checks the answer that it gets.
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
	Processes() (server, database []int, err error)
	Stop()
}

// controlPlane is a system with watches, whose Clear is a cascading deletion through its API.
type controlPlane interface {
	system
	// Watch returns a stream of every later change to a gadget.
	Watch(context.Context) (load.Stream, error)
}

// contender is a system that is installed.
type contender struct {
	name, setup string
	// measure starts it in an empty folder, takes one figure for each workload, and stops it.
	measure func(ctx context.Context, dir string) (map[string]float64, error)
}

func enter(ctx context.Context, o options, name string) (contender, error) {
	switch name {
	case kubernetesName:
		return enterKubernetes(ctx, o)
	case postgraphileName:
		return enterPostGraphile(ctx, o)
	case floorName:
		return enterFloor(o), nil
	default:
		return enterArbor(o), nil
	}
}

func newContender[S system](o options, name, setup string, start func(ctx context.Context, dir string) (S, error)) contender {
	return contender{name, setup, func(ctx context.Context, dir string) (map[string]float64, error) {
		s, err := start(ctx, dir)
		if err != nil {
			return nil, err
		}
		defer s.Stop()
		return round{s, o}.run(ctx)
	}}
}

func enterArbor(o options) contender {
	return newContender(o, arborName, "arbor dev with default settings; server memory is that one process",
		func(ctx context.Context, dir string) (system, error) { return o.build.StartSystem(ctx, dir) })
}

func enterKubernetes(ctx context.Context, o options) (contender, error) {
	installed, err := kubernetes.Install(ctx, o.cache)
	if err != nil {
		return contender{}, err
	}
	versions, err := installed.Versions(ctx)
	return newContender(o, kubernetesName, versions+"; server memory is kube-apiserver and kube-controller-manager", installed.Start), err
}

func enterPostGraphile(ctx context.Context, o options) (contender, error) {
	installed, err := postgraphile.Install(ctx, o.cache)
	if err != nil {
		return contender{}, err
	}
	versions, err := installed.Versions(ctx)
	return newContender(o, postgraphileName, strings.TrimSpace(versions)+"; server memory is Node.js",
		func(ctx context.Context, dir string) (system, error) { return installed.Start(ctx, *o.build, dir) }), err
}

func enterFloor(o options) contender {
	const setup = "the floor: for lists, Arbor's own statements; otherwise one statement and commit for a row and its record"
	return contender{floorName, setup, func(ctx context.Context, dir string) (map[string]float64, error) {
		figures, err := floor.Rows(ctx, *o.build, dir, o.tree(), o.duration())
		if err != nil {
			return nil, err
		}
		return figures, proc.InScratch(func(dir string) error {
			lists, err := floor.Lists(ctx, *o.build, dir, o.tree())
			maps.Copy(figures, lists)
			return err
		})
	}}
}
