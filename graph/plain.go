package graph

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/99designs/gqlgen/graphql"

	"github.com/arbor-store/arbor/graph/model"
)

// gqlgen spends a goroutine on each element of a list and a context on each field, which is most of
// the cost of a large tree. A list of resources with only the fields below, which take no arguments
// and cannot fail, is written in one loop instead, with the same scalar marshalers.
var plainFields = map[string]func(*model.Resource) graphql.Marshaler{
	"__typename":        func(*model.Resource) graphql.Marshaler { return graphql.MarshalString("Resource") },
	"id":                func(r *model.Resource) graphql.Marshaler { return graphql.MarshalUUID(r.UID) },
	"uid":               func(r *model.Resource) graphql.Marshaler { return graphql.MarshalUUID(r.UID) },
	"apiVersion":        func(r *model.Resource) graphql.Marshaler { return graphql.MarshalString(r.APIVersion) },
	"kind":              func(r *model.Resource) graphql.Marshaler { return graphql.MarshalString(r.Kind) },
	"name":              func(r *model.Resource) graphql.Marshaler { return graphql.MarshalString(r.Name) },
	"path":              func(r *model.Resource) graphql.Marshaler { return graphql.MarshalString(r.Path) },
	"discriminator":     func(r *model.Resource) graphql.Marshaler { return graphql.MarshalString(r.Discriminator) },
	"revision":          func(r *model.Resource) graphql.Marshaler { return model.MarshalInt64(r.Revision) },
	"generation":        func(r *model.Resource) graphql.Marshaler { return model.MarshalInt64(r.Generation) },
	"labels":            func(r *model.Resource) graphql.Marshaler { return model.WriteStrings(r.Labels) },
	"annotations":       func(r *model.Resource) graphql.Marshaler { return model.WriteStrings(r.Annotations) },
	"spec":              func(r *model.Resource) graphql.Marshaler { return model.MarshalJSON(r.Spec) },
	"status":            func(r *model.Resource) graphql.Marshaler { return model.MarshalJSON(r.Status) },
	"createdAt":         func(r *model.Resource) graphql.Marshaler { return model.MarshalTime(r.CreatedAt) },
	"updatedAt":         func(r *model.Resource) graphql.Marshaler { return model.MarshalTime(r.UpdatedAt) },
	"parentUid":         func(r *model.Resource) graphql.Marshaler { return orNull(r.ParentUID, graphql.MarshalUUID) },
	"deletionTimestamp": func(r *model.Resource) graphql.Marshaler { return orNull(r.DeletionTimestamp, model.MarshalTime) },
	"finalizers": func(r *model.Resource) graphql.Marshaler {
		return graphql.Array(convert(r.Finalizers, graphql.MarshalString))
	},
}

func orNull[T any](value *T, marshal func(T) graphql.Marshaler) graphql.Marshaler {
	if value == nil {
		return graphql.Null
	}
	return marshal(*value)
}

type plainField struct {
	// prefix is the punctuation and key that come before the value.
	prefix string
	value  func(*model.Resource) graphql.Marshaler
}

// writePlain writes a list of resources, or reports false if the selection is not plain.
func (m *meter) writePlain(ctx context.Context, list []*model.Resource) (graphql.Marshaler, bool) {
	if !m.plainLists || len(list) == 0 {
		return nil, false
	}
	selected, punctuation := selected(ctx).fields, `{"`
	fields := make([]plainField, len(selected))
	for i, field := range selected {
		fields[i] = plainField{prefix: punctuation + field.Alias + `":`, value: plainFields[field.Name]}
		if punctuation = `,"`; fields[i].value == nil || len(field.Arguments) > 0 {
			return nil, false
		}
	}
	if len(fields) == 0 {
		return nil, false
	}

	out, separator := new(bytes.Buffer), byte('[')
	for i, r := range list {
		start := out.Len()
		out.WriteByte(separator)
		for _, field := range fields {
			out.WriteString(field.prefix)
			field.value(r).MarshalGQL(out)
			if out.Len()-start > maxResponseBytes {
				break
			}
		}
		out.WriteByte('}')
		if m.countBytes(out.Len() - start); m.stopped.Load() {
			return graphql.Null, true
		}
		if separator = ','; i == 0 {
			out.Grow(min(out.Len()*len(list), 4<<20))
		}
	}
	out.WriteByte(']')
	return model.MarshalJSON(json.RawMessage(out.Bytes())), true
}
