package kubernetes

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"github.com/arbor-store/arbor/bench/load"
)

func TestAWatchResumesAfterItsLastWholeEventAndNotAfterAnError(t *testing.T) {
	const (
		first   = `{"type":"ADDED","object":{"metadata":{"resourceVersion":"2"}}}` + "\n"
		expired = `{"type":"ERROR","object":{"metadata":{},"code":410}}` + "\n"
	)
	after := map[string]string{"1": first + `{"type":"MODI`, "2": expired}
	w := &watch{version: "1", open: func(version string) (load.Stream, error) {
		return load.Stream{Reader: bufio.NewReader(strings.NewReader(after[version]))}, nil
	}}
	if err := w.resume(); err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(w); string(got) != first+expired || err == nil {
		t.Errorf("got %q, %v", got, err)
	}
}
