package store

import (
	"hash/crc32"

	"github.com/google/uuid"

	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/access"
	"github.com/arbor-store/arbor/store/internal/catalog"
	"github.com/arbor-store/arbor/store/internal/pg"
	"github.com/arbor-store/arbor/store/internal/table"
)

// need is a set of things that a transaction may do with a row.
type need int16

const (
	// needAttach is to give it a child or a dependent.
	needAttach need = 1 << iota
	// needState is to change its status or finalizers, and needContent to have its content at hand too.
	needState
	needContent
	needRemove
	needChange = needState | needContent
	// needLook is only to know whether it exists.
	needLook need = 0
)

// address finds a row: by uid, by lineage, or as the lineage below the row with a uid.
type address struct {
	uid   uuid.UUID
	below table.Lineage
}

func addressOf(c *catalog.Catalog, ref resource.Ref, at string) (address, error) {
	if !ref.IsPath() {
		return address{uid: ref.UID}, nil
	}
	l, err := c.Lineage(ref, at)
	return address{below: l}, err
}

// plan is what steps expect to need, so that one round trip can lock and load it all, in order.
// Claims are only a forecast: a row that a step needs beyond them is fetched then.
type plan struct {
	catalog *catalog.Catalog
	// rights are those of the step that is planning.
	rights access.Rights
	// seen has the rows that have been loaded, which tell where a uid lies.
	seen map[uuid.UUID]*entry
	// brief means that the transaction waits for no lock, so that one taken without the right is soon given up.
	brief bool
	// unsure means that some claim was weakened for want of a row, so that another plan could do better.
	unsure bool
	claims map[address]need
	// locks maps the key of an advisory lock to whether it is exclusive.
	locks map[int32]bool
}

func newPlan(kinds *catalog.Catalog) *plan {
	return &plan{catalog: kinds, claims: map[address]need{}, locks: map[int32]bool{}}
}

// claim notes a need of the row at ref. A ref that leads nowhere is for the step to report.
func (p *plan) claim(ref resource.Ref, n need) {
	if a, err := addressOf(p.catalog, ref, ""); err == nil {
		p.want(a, n)
	}
}

// want notes a need of the row at a, but plans only to look at a row that the actor has no right to lock.
// So nobody can hold up others with writes that will be refused.
func (p *plan) want(a address, n need) {
	if !p.mayLock(a, n) {
		n = needLook
	}
	p.claims[a] |= n
}

func (p *plan) mayLock(a address, n need) bool {
	if n == needLook || p.rights.IsOperator() {
		return true
	}
	l := a.below
	if a.uid != uuid.Nil {
		e := p.seen[a.uid]
		if e == nil {
			// A uid says nothing of rights. Trusting it keeps a controller's writes at two round trips.
			trusted := p.brief && n&needRemove == 0 && a.below == ""
			p.unsure = p.unsure || !trusted && !p.brief
			return trusted
		}
		l = e.Lineage + a.below
	}
	if n == needAttach {
		return p.rights.Reads(l) || p.rights.WritesBelow(l)
	}
	return p.rights.Writes(l, l.Plural()) || n&needRemove == 0 && p.rights.Controls(l.Plural())
}

// lookOnly gives up the locks on rows, so that the next plan can take them all in one order.
func (p *plan) lookOnly() {
	for a := range p.claims {
		p.claims[a] = needLook
	}
}

// needing returns the addresses that have any of these needs.
func (p *plan) needing(n need) (addresses []address) {
	for a, needed := range p.claims {
		if needed&n != 0 {
			addresses = append(addresses, a)
		}
	}
	return addresses
}

func (p *plan) lock(key int32, exclusive bool) { p.locks[key] = p.locks[key] || exclusive }

// groupLock hashes groups into stripes, because PostgreSQL's lock table is small.
func groupLock(group string) int32 {
	const groupStripes = 256
	return pg.LockGroups + int32(crc32.ChecksumIEEE([]byte(group))%groupStripes)
}
