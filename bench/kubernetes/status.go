package kubernetes

import (
	"fmt"
	"sync"

	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/load"
)

const metadataJSON = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"

// version is the latest resourceVersion of a resource, locked during a write.
type version struct {
	sync.Mutex
	latest string
}

// WriteStatusIn replaces the status of a resource that Fill made, and sends no spec. On a large one that costs
// the API server far less than a patch, for which it encodes and decodes the whole object.
func (s *System) WriteStatusIn(kind fixture.Kind, i int, status string) error {
	v := &s.versions[kind.Name][i]
	v.Lock()
	defer v.Unlock()
	var written answer
	err := s.Send(load.Request{
		Method: "PUT", Path: group + kind.Plural() + "/" + kind.NameOf(i) + "/status?fieldValidation=Ignore", Accept: metadataJSON,
		Body: fmt.Sprintf(`{"apiVersion":"example.dev/v1","kind":%q,"metadata":{"name":%q,"resourceVersion":%q},"status":%s}`, kind.Name, kind.NameOf(i), v.latest, status),
	}, load.Contains(`"`+kind.NameOf(i)+`"`, 1), load.Contains(`"resourceVersion":"`+v.latest+`"`, 0), load.Into(&written))
	v.latest = written.Metadata.ResourceVersion
	return err
}
