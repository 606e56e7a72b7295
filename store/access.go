package store

import (
	"slices"

	"github.com/arbor-store/arbor/resource"
)

// The store's own actors.
var (
	system    = resource.Operator("system:arbor")
	collector = resource.Operator("system:gc")
)

// rights is what one actor may do, given the kinds of one moment.
type rights struct {
	resource.Actor
	catalog *Catalog
}

func (c *Catalog) rights(actor resource.Actor) rights { return rights{actor, c} }

func (a rights) operator() bool { return a.Role == resource.RoleOperator }

// controls reports whether the actor may write its own status slot and finalizers on a kind.
func (a rights) controls(plural string) bool {
	k := a.catalog.byPlural[plural]
	return a.operator() || k != nil && a.Role == resource.RoleController && slices.Contains(k.AllowedStatusControllerIDs, a.Subject)
}

func (a rights) reads(l lineage) bool { return a.controls(l.plural()) }

// restrict narrows a statement to the rows for which reads is true.
func (a rights) restrict(s *statement) {
	if a.operator() {
		return
	}
	controlled := a.catalog.where(func(k *kind) bool { return a.controls(k.Plural) })
	s.wherePlural(column(controlled, func(k *resource.Kind) string { return k.Plural }))
}

// checkWrite refuses to create, update or delete what is at l, unless the actor may.
func (a rights) checkWrite(verb string, l lineage) error {
	if a.operator() {
		return nil
	}
	return resource.Errorf(resource.Forbidden, "%s may not %s %s: only operators may", a.Subject, verb, l.plural())
}

// checkControl refuses a write of status or finalizers at l, unless the actor may.
func (a rights) checkControl(l lineage) error {
	if a.controls(l.plural()) {
		return nil
	}
	return resource.Errorf(resource.Forbidden, "%s may not write the status or finalizers of %s: list it in the definition's allowedStatusControllerIds", a.Subject, l.plural())
}

// checkFinalizers refuses to add or remove finalizers that are reserved, or another controller's.
func (a rights) checkFinalizers(l lineage, finalizers []string) error {
	for _, finalizer := range finalizers {
		controller := resource.FinalizerController(finalizer)
		if controller == resource.SystemFinalizers {
			return resource.Errorf(resource.Forbidden, "%s is reserved for the store, which removes it once nothing in deletionBlockers remains", finalizer)
		}
		if err := a.checkControl(l); err != nil {
			return err
		}
		if !a.operator() && controller != a.Subject {
			return resource.Errorf(resource.Forbidden, "%s is not a finalizer of %s: name yours %[2]s/<reason>", finalizer, a.Subject)
		}
	}
	return nil
}

func requireOperator(actor resource.Actor, what string) error {
	if actor.Role != resource.RoleOperator {
		return resource.Errorf(resource.Forbidden, "only operators may %s, and %s is not one", what, actor.Subject)
	}
	return nil
}

// CanWrite reports whether the actor may update r.
func (c *Catalog) CanWrite(actor resource.Actor, r *resource.Resource) bool {
	path, err := resource.ParseRef(r.Path, "")
	if err != nil {
		return false
	}
	l, err := c.lineage(path, "")
	return err == nil && c.rights(actor).checkWrite("update", l) == nil
}

// readable returns the condition that reads is true of the lineage that an expression gives.
func (a rights) readable(st *statement, lineage string) string {
	if a.operator() {
		return `true`
	}
	controlled := a.catalog.where(func(k *kind) bool { return a.controls(k.Plural) })
	return `split_part(` + lineage + `, ',', -3) = ANY(` + st.arg(column(controlled, func(k *resource.Kind) string { return k.Plural })) + `::text[])`
}
