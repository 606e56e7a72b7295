package controller

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
)

// written is all that a worker does not know of a resource after its own write.
type written struct {
	Revision  int64
	UpdatedAt time.Time
}

type writeCall = call[resource.Operation, written]

// write sends the runtime's own writes, those of many workers to a transaction.
func (t *turn[Spec]) write(ctx context.Context, operation resource.Operation) (written, error) {
	after, err := t.writes.do(ctx, operation)
	if errors.Is(err, resource.LeaseLost) {
		t.stop(err)
	}
	return after, overtaken(err)
}

// sendWrites sends each alone if the transaction is refused, so that one resource's fault is no other's.
func (t *turn[Spec]) sendWrites(ctx context.Context, calls []*writeCall) {
	const query = `mutation ControllerWrites($operations: [Operation!]!) { transaction(operations: $operations) { after { revision updatedAt } } }`
	var out struct{ Transaction []struct{ After written } }
	operations := xslices.Map(calls, func(c *writeCall) resource.Operation { return c.in })
	err := t.Client.Do(ctx, query, map[string]any{"operations": operations}, &out)
	if err == nil && len(out.Transaction) != len(calls) {
		err = resource.Errorf(resource.Internal, "the server answered %d of %d writes", len(out.Transaction), len(calls))
	}
	var alone sync.WaitGroup
	for i, c := range calls {
		switch {
		case err == nil:
			c.out = out.Transaction[i].After
		case len(calls) == 1, errors.Is(err, resource.Unavailable), errors.Is(err, resource.LeaseLost):
			c.err = err
		default:
			alone.Go(func() { t.sendWrites(ctx, calls[i:i+1]) })
		}
	}
	alone.Wait()
}
