package graph

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"sync/atomic"

	"github.com/99designs/gqlgen/graphql"

	"github.com/arbor-store/arbor/internal/fair"
	"github.com/arbor-store/arbor/resource"
)

const (
	// Past one of these limits, the answer is TOO_LARGE.
	maxResources     = 200_000
	maxResponseBytes = 64 << 20
	// maxFailedFields ends an operation in which the same field fails for every row.
	maxFailedFields = 1000

	// maxResolvers is how many of an operation's fields work at once. That bounds its share of the database's connections, since none takes more than two.
	maxResolvers = 4
	// executorBytes is about what gqlgen keeps of each object, and of each of its fields, until the response is written.
	executorBytes = 128
)

var (
	errResponseTooLarge = resource.Errorf(resource.TooLarge, "the response is past the limit of %d bytes: ask for smaller pages or fewer fields", maxResponseBytes)
	errTooManyObjects   = resource.Errorf(resource.TooLarge, "the response lists more than the limit of %d resources: ask for smaller pages", maxResources)
	errTooManyFailures  = resource.Errorf(resource.TooLarge, "more than the limit of %d fields failed, so the operation was ended", maxFailedFields)
)

// meter measures a response as it is resolved, and ends the operation at a limit. The store's budget
// is not enough: aliases and cycles can repeat what was loaded once.
type meter struct {
	operation context.Context
	abort     context.CancelCauseFunc
	memory    *fair.Memory
	// resolvers has an element for each that is at work.
	resolvers chan struct{}

	bytes, objects, failures atomic.Int64
	// built and ahead are objects and bytes that groups have loaded before their fields are resolved.
	built, ahead atomic.Int64
	// stopped means that fields were left out, so the data must not be sent.
	stopped atomic.Bool
	// committed means that a mutation field has, or may have, been stored.
	committed atomic.Bool
}

// resolve is the middleware of every field.
func (m *meter) resolve(ctx context.Context, next graphql.Resolver) (any, error) {
	resolved := graphql.GetFieldContext(ctx)
	value, err := m.work(ctx, resolved, next)
	if value == graphql.Null {
		return value, nil
	}
	if resolved.Object == "Mutation" && mayHaveCommitted(resolved, err) {
		m.committed.Store(true)
	}
	if err != nil {
		m.count(&m.failures, 1, maxFailedFields, errTooManyFailures)
		return nil, err
	}
	size := fieldBytes(resolved.Field.Alias) + scalarBytes(value)
	if len(resolved.Field.Selections) > 0 {
		inner, objects := selected(ctx), m.countObjects(value)
		if plain := executionOf(ctx).writePlain(value, inner); plain != nil {
			return plain, nil
		}
		size += objects * typenameBytes(inner)
		m.charge(objects * (1 + len(inner.fields)) * executorBytes)
	}
	m.countBytes(size)
	if m.stopped.Load() {
		return graphql.Null, nil
	}
	return value, nil
}

// scalarBytes is about what a value takes in JSON, if it is of a type that can be long.
func scalarBytes(value any) (size int) {
	switch value := value.(type) {
	case string:
		return len(value)
	case json.RawMessage:
		return len(value)
	case map[string]string:
		for key, entry := range value {
			size += quotedLength(key) + quotedLength(entry)
		}
	case []string:
		for _, entry := range value {
			size += len(entry)
		}
	}
	return size
}

// work runs a field in its turn, or gives graphql.Null if the operation has ended by then.
func (m *meter) work(ctx context.Context, field *graphql.FieldContext, next graphql.Resolver) (any, error) {
	if field.IsResolver {
		m.resolvers <- struct{}{}
		defer func() { <-m.resolvers }()
	}
	if m.ended() {
		return graphql.Null, nil
	}
	return next(ctx)
}

// quotedLength is the most that s takes in JSON, beside its quotes.
func quotedLength(s string) int {
	length := len(s)
	for i := range len(s) {
		if s[i] < ' ' {
			length += len(`u0000`)
		} else if s[i] == '"' || s[i] == '\\' {
			length++
		}
	}
	return length
}

// ended reports whether the operation is past a limit, out of time or cancelled. If so, the caller
// must give up its work.
func (m *meter) ended() bool {
	if m.operation.Err() == nil {
		return false
	}
	m.stopped.Store(true)
	return true
}

func mayHaveCommitted(mutation *graphql.FieldContext, err error) bool {
	if dryRun, _ := mutation.Args["dryRun"].(bool); dryRun {
		return false
	}
	coded, ok := errors.AsType[*resource.Error](err)
	return err == nil || ok && coded.OutcomeUnknown
}

// fieldBytes is the least that a field adds to one object.
func fieldBytes(alias string) int { return len(alias) + len(`"":0,`) }

// resolveRoot is the middleware of root fields. It makes room for the whole response before any is
// written, which saves copying a large one again and again as it grows.
func (m *meter) resolveRoot(ctx context.Context, next graphql.RootResolver) graphql.Marshaler {
	value := next(ctx)
	if value == graphql.Null || value == graphql.RequiredNull {
		return value
	}
	return graphql.WriterFunc(func(w io.Writer) {
		if buffer, ok := w.(*bytes.Buffer); ok && !m.stopped.Load() {
			size := int(m.bytes.Load())
			buffer.Grow(max(0, size+size/16+64-buffer.Len()))
		}
		value.MarshalGQL(w)
	})
}

// typenameBytes is the least that __typename adds to one object. gqlgen writes it with no middleware.
func typenameBytes(s selection) int {
	size := 0
	for _, field := range s.fields {
		if field.Name == "__typename" {
			size += len(field.Alias) + len(`"":"Kind",`)
		}
	}
	return size
}

// countBytes counts a part of the response, which is written once by itself and once into the whole.
func (m *meter) countBytes(n int) {
	m.count(&m.bytes, n, maxResponseBytes, errResponseTooLarge)
	m.charge(2 * n)
}

// countObjects returns how many a field with a selection holds. Only those in lists count toward the limit.
func (m *meter) countObjects(value any) int {
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.Slice:
		m.count(&m.objects, v.Len(), maxResources, errTooManyObjects)
		return v.Len()
	case !v.IsValid() || v.IsZero():
		return 0
	default:
		return 1
	}
}

func (m *meter) countBuilt(n int) {
	m.count(&m.built, n, maxResources, errTooManyObjects)
	m.charge(n * executorBytes)
}

// countAhead counts a field that is about to be loaded for so many objects.
func (m *meter) countAhead(objects int, alias string) {
	m.countBytesAhead(objects * fieldBytes(alias))
	m.charge(objects * executorBytes)
}

// countBytesAhead counts a part of the response that is known before it is resolved.
func (m *meter) countBytesAhead(n int) { m.count(&m.ahead, n, maxResponseBytes, errResponseTooLarge) }

func (m *meter) charge(bytes int) {
	if m.stopped.Load() {
		return
	}
	if err := m.memory.Charge(m.operation, bytes); err != nil {
		m.stop(err)
	}
}

func (m *meter) count(total *atomic.Int64, n int, limit int64, excess error) {
	if total.Add(int64(n)) > limit {
		m.stop(excess)
	}
}

func (m *meter) stop(cause error) {
	m.abort(cause)
	m.stopped.Store(true)
}
