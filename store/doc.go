// Package store keeps Arbor's resources in PostgreSQL, and holds every rule about them. The GraphQL
// API and the collector are thin callers, and a controller in the same process can be another: each
// method takes the [resource.Actor] that it acts for, and enforces the same rights.
//
// Every error is a [resource.Error], so errors.Is(err, resource.Conflict) tells what went wrong.
//
// # Writes
//
// A write is a step on a transaction, and usually takes two round trips. The first locks and loads the rows
// that the step's plan claims. The step then decides in Go and stages its changes. The second stores
// them, each with its record in the change log, and commits. Single writes, dry runs and writes
// that share a commit (see package batch) all run the same steps. A status write can do without the first round trip: see guess.go.
//
// # Locks
//
// A transaction takes its locks in this order. PostgreSQL breaks the rare deadlock, such as between
// two cascades that share dependents, and the loser runs again.
//
//  0. The row of its lease, if it carries one, FOR KEY SHARE.
//  1. The definitions lock, if it writes a ResourceDefinition.
//  2. The lock of each API group that it writes specs of, or guesses in: shared, or exclusive for a definition.
//     So a definition never changes between the validation of a spec and its commit.
//  3. An advisory lock for each of the first 64 rows that it attaches to (shared) or deletes (exclusive).
//     This one is for fairness: a stream of shared row locks would keep a delete waiting for ever,
//     whereas advisory locks queue.
//  4. Row locks, in uid order: FOR KEY SHARE to attach a child or dependent, FOR NO KEY UPDATE to
//     change the row, FOR UPDATE to remove it.
//  5. The locks of a walk, which is repeated until it finds no row that it has not locked. To give an
//     existing row an owner takes that row FOR UPDATE, and the owner's whole ancestry FOR KEY SHARE: only
//     such an edge can close a cycle. A delete whose reach is checked, against a preview or against narrow
//     grants, takes all of that reach FOR UPDATE.
//  6. To protect a row, or to make a reference that restricts, takes all that the row or the target depends
//     on FOR KEY SHARE: parents and owners, at every height. Each delete that could reach it starts at one of
//     those, FOR UPDATE. So either the delete waits, and then sees the obstacle, or the writer waits, and then
//     sees the tombstone. A reference from an existing row is an edge that can close a cycle, and locks as in 5.
//  7. Last, the row of quotas of each capped Organization that it has added to, in the order of their paths.
//
// What managers have applied to a row is read and written under that row's lock. A prune locks as a delete of all its rows does.
// To give an Organization its first quota takes every group's lock exclusively, and so waits for the writers who do not know of it.
// That, and a prune of definitions, take those locks out of turn.
//
// A rebuild takes its group's lock shared, its row of the table rebuilds, and then a batch of rows FOR UPDATE.
//
// Tenants share no lock but those of definitions and groups, which only an operator holds exclusively.
//
// Advisory locks are taken by a statement of their own, so that the snapshot of the next sees whoever
// was waited for. That one takes the row locks and loads the rows. What must be true under those
// locks, such as that there is no tombstone, blocker or cycle, is asked by later statements still.
//
// # Deletion
//
// Delete asks, a tombstone marks, and collection removes. A row is removed only under FOR UPDATE,
// which excludes everyone who is attaching to it, after a later statement has found no blocker and no
// live dependent. To tombstone a dependent does not wait for those who attach to it. Their rows are found
// all the same, because every new tombstone is queued for the collector, which looks under FOR UPDATE.
// Once a delete has committed, nothing can attach within its reach, whether or not that is a tombstone yet.
//
// The queue holds hints and no edges, so the rows stay the only truth. A transaction queues a row that
// it tombstones or takes a finalizer from, and the parent, owners and targets that stop waiting for a row.
//
// # Packages
//
// This package has the write protocol, and lists, history and watches. Those below it know nothing of it:
// pg talks to PostgreSQL, table has the row, catalog the kinds, access the rights, query the SQL of conditions, merge what an
// apply makes of a spec, changelog the order and delivery of records, and batch the sharing of round trips.
package store
