package compare

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/arbor-store/arbor/bench/floor"
	"github.com/arbor-store/arbor/bench/kubernetes"
	"github.com/arbor-store/arbor/bench/postgraphile"
	"github.com/arbor-store/arbor/bench/proc"
)

// contender is a system that is installed.
type contender struct {
	name, setup string
	// measure starts it in an empty folder, follows a plan, and stops it.
	measure func(ctx context.Context, dir string, p plan) error
}

func (c contender) play(ctx context.Context, p plan) error {
	if err := proc.InScratch(func(dir string) error { return c.measure(ctx, dir, p) }); err != nil {
		return fmt.Errorf("%s: %w", c.name, err)
	}
	return nil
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
	return contender{name, setup, func(ctx context.Context, dir string, p plan) error {
		s, err := start(ctx, dir)
		if err != nil {
			return err
		}
		defer s.Stop()
		t := &turn{options: o, system: s, counts: map[string]int{}}
		return t.run(ctx, p)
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
	return contender{floorName, setup, func(ctx context.Context, dir string, p plan) error {
		if p.workloads[0].name == topName {
			rates, err := floor.Top(ctx, *o.build, dir, o.items(), p.repeats, o.duration())
			for _, rate := range rates {
				p.record(topName, rate)
			}
			return err
		}
		figures, err := floor.Rows(ctx, *o.build, dir, o.tree(), o.duration(), *o.arrivals)
		if err != nil {
			return err
		}
		err = proc.InScratch(func(dir string) error {
			lists, err := floor.Lists(ctx, *o.build, dir, o.tree())
			maps.Copy(figures, lists)
			return err
		})
		for _, w := range p.workloads {
			if figure, ok := figures[w.name]; ok {
				p.record(w.name, figure)
			}
		}
		return err
	}}
}
