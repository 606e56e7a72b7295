package kubernetes

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/load"
	"github.com/arbor-store/arbor/bench/proc"
)

// etcd takes at most 128 operations and 1.5 MB in a transaction.
const loadOperations, loadBytes = 128, 1_000_000

// Fill writes straight to etcd, which is many times faster than the API and leaves no managedFields, and waits for the cache.
// It stops the collector, which would follow every write although nothing is left to delete.
func (s *System) Fill(ctx context.Context, kind fixture.Kind, n int) error {
	s.collector.Stop()
	s.versions[kind.Name] = make([]version, n)
	size := min(loadOperations, loadBytes/len(kind.Spec(0)))
	err := load.Each(ctx, 2, (n+size-1)/size, func(batch int) error {
		return s.store(kind, batch*size, min(n, (batch+1)*size))
	})
	if err != nil {
		return err
	}
	return proc.Await(ctx, 500*time.Millisecond, func() error {
		return s.Send(load.Request{Path: group + kind.Plural() + cached, Accept: metadataList}, load.Contains(uidPrefix, n))
	})
}

// store writes a range of resources in one transaction, whose revision is their resourceVersion.
func (s *System) store(kind fixture.Kind, from, to int) error {
	var puts []string
	for i := from; i < to; i++ {
		puts = append(puts, put(kind, i))
	}
	var stored struct{ Header struct{ Revision string } }
	request := load.Request{Method: "POST", Path: "/v3/kv/txn", Body: `{"success":[` + strings.Join(puts, ",") + `]}`}
	err := s.storage.Send(request, load.Contains(`"response_put"`, len(puts)), load.Into(&stored))
	for i := from; i < to; i++ {
		s.versions[kind.Name][i].latest = stored.Header.Revision
	}
	return err
}

const uidPrefix = "00000000-0000-4000-8000-"

// put returns the operation that stores a resource as the API server would.
func put(kind fixture.Kind, i int) string {
	key := "/registry/example.dev/" + kind.Plural() + "/" + kind.NameOf(i)
	value := fmt.Appendf(nil, `{"apiVersion":"example.dev/v1","kind":%q,"metadata":{"name":%q,"uid":"%s%012d","generation":1,"creationTimestamp":%q},"spec":%s}`,
		kind.Name, kind.NameOf(i), uidPrefix, i, time.Now().UTC().Format(time.RFC3339), kind.Spec(i))
	return `{"request_put":{"key":"` + base64.StdEncoding.EncodeToString([]byte(key)) + `","value":"` + base64.StdEncoding.EncodeToString(value) + `"}}`
}

func (s *System) CreateIn(kind fixture.Kind, i int) error {
	return s.create(group+kind.Plural(), kind.Name, kind.NameOf(i), kind.Spec(i), "")
}

func (s *System) SpecIn(kind fixture.Kind, i int) (any, error) {
	var object struct{ Spec any }
	err := s.Send(load.Request{Path: group + kind.Plural() + "/" + kind.NameOf(i)}, load.Into(&object))
	return object.Spec, err
}

// CountSizes lists the items from the cache, and counts without the cost of parsing them.
func (s *System) CountSizes() (map[string]int, error) {
	counts := map[string]int{}
	err := s.Send(load.Request{Path: group + fixture.Items.Plural() + cached}, func(list []byte) error {
		for _, size := range fixture.Sizes {
			counts[size] = bytes.Count(list, []byte(`"size":"`+size+`"`))
		}
		return nil
	})
	return counts, err
}

func (s *System) StartController(context.Context) (*proc.Process, error) {
	return s.run(s.controllerProgram, "-kubeconfig", s.kubeconfig(), fmt.Sprint("-workers=", fixture.Workers))
}
