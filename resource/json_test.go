package resource_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/arbor-store/arbor/resource"
)

func TestParseJSONLocatesWhatCannotBeStored(t *testing.T) {
	for raw, path := range map[string]string{
		``: "/spec", `{} {}`: "/spec", `[1`: "/spec", `{"a":1,"a":2}`: "/spec/a", `{"a/b":[1,"\u0000"]}`: "/spec/a~1b/1",
		`{"a":"\ud800"}`: "/spec/a", "{\"a\":\"\xff\"}": "/spec/a", `{"a":01}`: "/spec", `{"a":NaN}`: "/spec/a",
	} {
		_, err := resource.ParseJSON([]byte(raw), "/spec")
		var coded *resource.Error
		require.ErrorAs(t, err, &coded, raw)
		require.Equal(t, resource.Invalid, coded.Code, raw)
		require.Equal(t, path, coded.Violations[0].Path, raw)
	}
}

func TestParseJSONStopsAtItsLimits(t *testing.T) {
	nested := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	numbers := func(n int) string { return "[" + strings.Repeat("1e999,", n) + "0]" }
	for within, past := range map[string]string{
		nested(128): nested(129), `1e999`: `1e1000`, `-1e-999`: `-1e-1000`, `0`: `1e1000001`, numbers(2000): numbers(2200),
	} {
		_, err := resource.ParseJSON([]byte(within), "")
		require.NoError(t, err)
		_, err = resource.ParseJSON([]byte(past), "")
		require.ErrorIs(t, err, resource.TooLarge)
	}
}

func TestSizeIsThatOfTheCompactTextWithNumbersInFull(t *testing.T) {
	doc, err := resource.ParseJSON([]byte(` { "a" : [ 1e3, true, false, null, [], {} ], "b": "\u00e9" } `), "")
	require.NoError(t, err)
	require.Equal(t, len(`{"a":[1000,true,false,null,[],{}],"b":"é"}`), doc.Size)
}

func TestEqualIgnoresOnlySpelling(t *testing.T) {
	for _, c := range []struct {
		a, b  string
		equal bool
	}{
		{`{"a":1,"b":"é"}`, `{ "b":"\u00e9", "a":1 }`, true},
		{`[1e2,-0]`, `[100,0]`, true},
		{`1.0`, `1`, false},
		{`9007199254740993`, `9007199254740992`, false},
		{`{"a":null}`, `{"b":null}`, false},
		{`[1,2]`, `[2,1]`, false},
		{`[]`, `{}`, false},
		{`"1"`, `1`, false},
		{`null`, `{}`, false},
	} {
		doc, err := resource.ParseJSON([]byte(c.a), "")
		require.NoError(t, err)
		require.Equal(t, c.equal, doc.Equal([]byte(c.b)), "%s and %s", c.a, c.b)
	}
}

func TestParseStringsTakesOnlyAnObjectOfStrings(t *testing.T) {
	entries, err := resource.ParseStrings([]byte(`{"a":"b"}`), "/labels")
	require.NoError(t, err)
	require.Equal(t, map[string]string{"a": "b"}, entries)
	_, err = resource.ParseStrings([]byte(`{"a":1}`), "/labels")
	require.ErrorContains(t, err, "/labels/a: must be a string")
	_, err = resource.ParseStrings([]byte(`null`), "/labels")
	require.ErrorContains(t, err, "must be a JSON object")
}

func TestValueAtFollowsAPointer(t *testing.T) {
	const document = `{"a/~":[9007199254740993,null],"":1}`
	require.Equal(t, "/a~1~0/0", resource.Pointer("", "a/~", "0"))
	for pointer, want := range map[string]string{
		"": document, "/": "1", "/a~1~0/0": "9007199254740993", "/a~1~0/1": "null",
		"/a~1~0/2": "", "/a~1~0/00": "", "/a~1~0/-1": "", "/a~1~0/1/x": "", "/b/c": "",
	} {
		got, err := resource.ValueAt([]byte(document), pointer)
		require.NoError(t, err)
		require.Equal(t, want, string(got), pointer)
	}
	for _, pointer := range []string{"a", "/~2"} {
		_, err := resource.ValueAt([]byte(document), pointer)
		require.ErrorIs(t, err, resource.Invalid)
	}
}

func TestExponentCostsNoMoreThanItsDigits(t *testing.T) {
	zeros := []byte("[" + strings.Repeat("0e32767,", 999) + "0.0e32767]")
	before, after := new(runtime.MemStats), new(runtime.MemStats)
	runtime.ReadMemStats(before)
	doc, err := resource.ParseJSON(zeros, "")
	runtime.ReadMemStats(after)
	require.NoError(t, err)
	require.True(t, doc.Equal([]byte("["+strings.Repeat("0,", 999)+"0]")))
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(8<<20), "writing each out in full would take 32 MB")
}
