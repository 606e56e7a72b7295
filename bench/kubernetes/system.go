package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/load"
	"github.com/arbor-store/arbor/bench/proc"
)

const (
	group         = "/apis/example.dev/v1/"
	organizations = group + "organizations"
	widgets       = group + "widgets"
	gadgets       = group + "gadgets"

	// cached lets the API server answer from memory, however stale.
	cached     = "?resourceVersion=0"
	mergePatch = "application/merge-patch+json"
	// Custom resources are served as protobuf only in these metadata-only forms.
	metadata     = "application/vnd.kubernetes.protobuf;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
	metadataList = "application/vnd.kubernetes.protobuf;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
)

// answer is what is needed of an object or a list.
type answer struct {
	Metadata struct{ UID, ResourceVersion string }
}

func (s *System) define(ctx context.Context) error {
	const anything = `{"type": "object", "x-kubernetes-preserve-unknown-fields": true}`
	for _, kind := range []fixture.Kind{
		{Name: "Organization", Schema: anything},
		{Name: "Widget", Schema: fixture.SpecSchema},
		{Name: "Gadget", Schema: fixture.SpecSchema},
		fixture.Services,
		fixture.Dashboards,
		fixture.Tasks,
		fixture.Items,
	} {
		err := s.Send(load.Request{Method: "POST", Path: "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", Body: fmt.Sprintf(
			`{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "%s.example.dev"},
			"spec": {"group": "example.dev", "scope": "Cluster", "names": {"plural": %[1]q, "kind": %q}, "versions": [{
				"name": "v1", "served": true, "storage": true, "subresources": {"status": {}},
				"schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": %s, "status": %s}}}}]}}`, kind.Plural(), kind.Name, kind.Schema, anything)})
		if err != nil {
			return err
		}
		err = s.apiServer.AwaitReady(ctx, func() error { return s.Send(load.Request{Path: group + kind.Plural()}) })
		if err != nil {
			return err
		}
	}
	return nil
}

func creation(path, kind, name, spec, owner string) load.Request {
	return load.Request{
		Method: "POST", Path: path + "?fieldValidation=Ignore",
		Body: `{"apiVersion":"example.dev/v1","kind":"` + kind + `","metadata":{"name":"` + name + `","ownerReferences":[` + owner + `]},"spec":` + spec + `}`,
	}
}

func ownerReference(kind, name, uid string) string {
	return `{"apiVersion":"example.dev/v1","kind":"` + kind + `","name":"` + name + `","uid":"` + uid + `","blockOwnerDeletion":true}`
}

func (s *System) Plant(ctx context.Context, tree fixture.Tree) error {
	s.tree, s.widgetUIDs = tree, make([]string, tree.Widgets)
	var root answer
	if err := s.Send(creation(organizations, "Organization", fixture.Organization, fixture.OrganizationSpec, ""), load.Into(&root)); err != nil {
		return err
	}
	owner := ownerReference("Organization", fixture.Organization, root.Metadata.UID)
	return load.Each(ctx, load.Clients, tree.Widgets, func(i int) error {
		var widget answer
		err := s.Send(creation(widgets, "Widget", fixture.Widget(i), fixture.Spec(i), owner), load.Into(&widget))
		s.widgetUIDs[i] = widget.Metadata.UID
		return err
	})
}

func (s *System) Create(i int) error {
	parent := s.tree.WidgetOf(i)
	return s.create(gadgets, "Gadget", fixture.Gadget(i), fixture.Spec(i), ownerReference("Widget", fixture.Widget(parent), s.widgetUIDs[parent]))
}

func (s *System) create(path, kind, name, spec, owner string) error {
	request := creation(path, kind, name, spec, owner)
	request.Accept = metadata
	return s.Send(request, load.Contains(name, 1))
}

// Settle clears the gadgets' managedFields, which makes them smaller and stops their upkeep, and waits for the cache to show that.
func (s *System) Settle(ctx context.Context) error {
	err := load.Each(ctx, load.Clients, s.tree.Gadgets, func(i int) error {
		return s.Send(load.Request{Method: "PATCH", Path: gadgets + "/" + fixture.Gadget(i), ContentType: mergePatch, Accept: metadata, Body: `{"metadata":{"managedFields":[{}]}}`})
	})
	if err != nil {
		return err
	}
	return proc.Await(ctx, 100*time.Millisecond, func() error {
		return s.Send(load.Request{Path: gadgets + cached, Accept: metadataList}, load.Contains("gadget-", s.tree.Gadgets), load.Contains("FieldsV1", 0))
	})
}

func (s *System) Get(i int) error {
	return s.Send(load.Request{Path: gadgets + "/" + fixture.Gadget(i) + cached}, load.Contains(`"`+fixture.Gadget(i)+`"`, 1))
}

func (s *System) WriteStatus(i int, status string) error {
	return s.Send(load.Request{
		Method: "PATCH", Path: gadgets + "/" + fixture.Gadget(i) + "/status?fieldValidation=Ignore", ContentType: mergePatch, Accept: metadata,
		Body: `{"status":` + status + `}`,
	}, load.Contains(fixture.Gadget(i), 1))
}

// Page does not ask for a stale answer, which would ignore the limit. The cache serves it all the same.
func (s *System) Page() error {
	return s.Send(load.Request{Path: gadgets + "?limit=500"}, load.Contains(fixture.SpecKey, s.tree.PageSize()))
}

func (s *System) Tree(withSpecs bool) error {
	if withSpecs {
		return errors.Join(
			s.Send(load.Request{Path: organizations + cached}, load.Contains(`"displayName"`, 1)),
			s.Send(load.Request{Path: widgets + cached}, load.Contains(fixture.SpecKey, s.tree.Widgets)),
			s.Send(load.Request{Path: gadgets + cached}, load.Contains(fixture.SpecKey, s.tree.Gadgets)))
	}
	return errors.Join(
		s.Send(load.Request{Path: organizations + cached, Accept: metadataList}, load.Contains(fixture.Organization, 1)),
		s.Send(load.Request{Path: widgets + cached, Accept: metadataList}, load.Contains("widget-", s.tree.Widgets)),
		s.Send(load.Request{Path: gadgets + cached, Accept: metadataList}, load.Contains("gadget-", s.tree.Gadgets)))
}

// Clear deletes in the background, which spares the collector a finalizer on each object.
func (s *System) Clear(ctx context.Context) error {
	err := s.Send(load.Request{Method: "DELETE", Path: organizations + "/" + fixture.Organization + "?propagationPolicy=Background"})
	for _, path := range []string{organizations, widgets, gadgets} {
		if err != nil {
			break
		}
		err = proc.Await(ctx, 50*time.Millisecond, func() error { return s.Send(load.Request{Path: path + "?limit=1"}, load.Contains(`"items":[]`, 1)) })
	}
	return err
}
