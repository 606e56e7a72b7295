package arbor

import (
	"context"
	"fmt"
	"strings"

	"github.com/arbor-store/arbor/bench/load"
)

var transaction = load.NewOperation(`mutation($operations: [Operation!]!) { transaction(operations: $operations) { outcome } }`)

// Bulk says how many transactions load at once, and how many resources each creates.
type Bulk struct{ Clients, Size int }

var (
	// Parallel suits resources that do not name each other.
	Parallel = Bulk{3, 1000}
	// InOrder lets a resource name any before it.
	InOrder = Bulk{1, 1000}
)

// Load creates n resources through transactions.
func (c Client) Load(ctx context.Context, bulk Bulk, n int, resource func(i int) New) error {
	return c.Transact(ctx, bulk, n, `"CREATED"`, func(i int) string { return `{"create":` + resource(i).Input() + `}` })
}

// Transact is Load for any operations, given as JSON. The answer must have a text once for each.
func (c Client) Transact(ctx context.Context, bulk Bulk, n int, each string, operation func(i int) string) error {
	return load.Each(ctx, bulk.Clients, (n+bulk.Size-1)/bulk.Size, func(batch int) error {
		var operations []string
		for i := batch * bulk.Size; i < min(n, (batch+1)*bulk.Size); i++ {
			operations = append(operations, operation(i))
		}
		return c.Send(transaction.With(`{"operations":[`+strings.Join(operations, ",")+`]}`), load.Contains(each, len(operations)))
	})
}

// LoadTree creates a tree whose leaves are made by leaf, such as the tree's own Gadget.
func (c Client) LoadTree(ctx context.Context, t Tree, leaf func(i int) New) error {
	if err := c.Put(Organization(t.Name)); err != nil {
		return err
	}
	if err := c.Load(ctx, Parallel, t.Widgets, t.Widget); err != nil {
		return err
	}
	return c.Load(ctx, Parallel, t.Gadgets, leaf)
}

// ExtraKind names one of the kinds that DefineExtraKinds registers.
func ExtraKind(i int) string { return fmt.Sprintf("Extra%d", i) }

// DefineExtraKinds registers n kinds that live under widgets.
func (c Client) DefineExtraKinds(ctx context.Context, n int) error {
	return c.Load(ctx, Bulk{1, 100}, n, func(i int) New { return Definition(ExtraKind(i), "Widget") })
}

// With adds a member of CreateInput, as JSON.
func (n New) With(member string) New {
	n.more += "," + member
	return n
}

// OwnedBy adds blocking owner references.
func (n New) OwnedBy(refs ...string) New {
	owners := make([]string, len(refs))
	for i, ref := range refs {
		owners[i] = `{"ref":"` + ref + `","blockOwnerDeletion":true}`
	}
	return n.With(`"ownerReferences":[` + strings.Join(owners, ",") + `]`)
}

// Finalizer is one that no controller removes.
const Finalizer = "example.dev/hold"

// Held adds Finalizer.
func (n New) Held() New { return n.With(`"finalizers":["` + Finalizer + `"]`) }
