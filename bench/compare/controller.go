package compare

import (
	"context"
	"regexp"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/load"
)

var taskName = regexp.MustCompile(`"name":"(task-\d+)"`)

// needController starts the controller, and warms it with a fifth of the tasks.
func (t *turn) needController(ctx context.Context) (err error) {
	if err := t.fill(ctx, fixture.Tasks, 0); err != nil {
		return err
	}
	if t.controller, err = t.plane().StartController(ctx); err != nil {
		return err
	}
	_, err = t.createUntilReady(ctx, t.scale.Of(200, 50))
	return t.controller.Explain(err)
}

func (t *turn) converge(ctx context.Context) (float64, error) {
	defer t.stopController()
	return t.createUntilReady(ctx, t.scale.Of(1000, 50))
}

func (t *turn) stopController() { t.controller.Stop() }

// createUntilReady returns the milliseconds from the first create until a watcher has seen each of n new tasks ready.
func (t *turn) createUntilReady(ctx context.Context, n int) (float64, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	stream, err := t.plane().WatchKind(ctx, fixture.Tasks.Plural())
	if err != nil {
		return 0, err
	}
	waiting := map[string]bool{}
	for i := range n {
		waiting[fixture.Tasks.NameOf(t.counts[fixture.Tasks.Name]+i)] = true
	}
	return load.Time(func() error {
		group.Go(func() error { return t.createMore(ctx, fixture.Tasks, n) })
		group.Go(func() error { return awaitReady(stream, waiting) })
		return group.Wait()
	})
}

// awaitReady takes "True" for the status of the Ready condition, which is the only one that the controllers report as true.
func awaitReady(stream load.Stream, waiting map[string]bool) error {
	for len(waiting) > 0 {
		event, err := stream.Next(`"True"`)
		if err != nil {
			return err
		}
		if name := taskName.FindSubmatch(event); name != nil {
			delete(waiting, string(name[1]))
		}
	}
	return nil
}
