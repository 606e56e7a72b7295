package resource_test

import (
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/arbor-store/arbor/resource"
)

func TestParseRef(t *testing.T) {
	uid := uuid.New()
	for text, want := range map[string]resource.Ref{
		uid.String():                  {UID: uid},
		"widgets/uid:" + uid.String(): {Plural: "widgets", UID: uid},
		"widgets/acme/a.b":            {Plural: "widgets", Names: []string{"acme", "a.b"}},
	} {
		ref, err := resource.ParseRef(text, "/ref")
		require.NoError(t, err)
		require.Equal(t, want, ref)
		require.Equal(t, text, ref.String())
	}
	for _, text := range []string{
		"", "widgets", "widgets/", "/acme", "widgets//a", "widgets/a/", "Widgets/a", "widgets/a,b", "widgets/..", "widgets/uid:1",
		"urn:uuid:" + uid.String(), "widgets" + strings.Repeat("/a", resource.MaxDepth+1),
	} {
		_, err := resource.ParseRef(text, "/ref")
		require.ErrorIs(t, err, resource.Invalid, text)
	}
}
