package resource_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/arbor-store/arbor/resource"
)

func FuzzParseRef(f *testing.F) {
	const uid = "0190a8e2-7c3b-7def-8a12-3456789abcde"
	for _, seed := range []string{
		"", "/", uid, strings.ToUpper(uid), "{" + uid + "}", "widgets/uid:" + uid, "widgets/uid:", "widgets/acme/blue", "widgets/acme//",
		"widgets/a,b", "widgets/a\x00", "widgets/../a", "widgets/é", "widgets" + strings.Repeat("/a", 32), "widgets" + strings.Repeat("/a", 33),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		ref, err := resource.ParseRef(text, "/ref")
		if err != nil {
			require.ErrorIs(t, err, resource.Invalid)
			return
		}
		require.Equal(t, strings.ToLower(text), ref.String())
		require.LessOrEqual(t, len(ref.Names), resource.MaxDepth)
		require.Regexp(t, `^[a-z0-9./:-]+$`, ref.String())
	})
}

// FuzzParseJSON holds ParseJSON to what the standard library reads from the same text.
func FuzzParseJSON(f *testing.F) {
	for _, seed := range []string{
		``, `null`, `{}`, `[]`, `{"a": [1, true, null, "é\ud83d\ude00"]}`, `{"a": 1, "a": 2}`, `9007199254740993`, `-0.0e-0`, `0.1234567890123456789012`,
		`1e999`, `1e1000001`, `1e99999999999999999999`, `0e-99999`, `"\u0000"`, `"\\u0000"`, `"\ud83d"`, "\"\xff\"", `{} {}`, `[1,]`, strings.Repeat("[", 200),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		doc, err := resource.ParseJSON(text, "/spec")
		if err != nil {
			require.Contains(t, []resource.Code{resource.Invalid, resource.TooLarge}, resource.CodeOf(err))
			return
		}
		require.True(t, json.Valid(text))
		again, err := json.Marshal(doc.Value)
		require.NoError(t, err)
		// Numbers are respelled, so they are compared as float64 where they fit.
		if json.Unmarshal(text, new(any)) == nil {
			require.JSONEq(t, string(text), string(again))
		}
		require.True(t, doc.Equal(again))
	})
}
