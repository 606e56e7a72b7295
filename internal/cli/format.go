package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"k8s.io/client-go/util/jsonpath"

	"github.com/arbor-store/arbor/internal/manifest"
)

const (
	formatTable = "table"
	formatJSON  = "json"
	formatYAML  = "yaml"
	formatName  = "name"
	formatDiff  = "diff"
	// formatJSONPath is followed by a template.
	formatJSONPath = "jsonpath="
)

// format is the flag -o.
type format struct {
	name     string
	choices  []string
	template *jsonpath.JSONPath
}

// addFormat gives a command -o, with the first choice as its default.
func addFormat(cmd *cobra.Command, choices ...string) *format {
	f := &format{name: choices[0], choices: choices}
	cmd.Flags().VarP(f, "output", "o", "one of "+strings.Join(choices, ", "))
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
	return f
}

func (f *format) String() string { return f.name }

func (f *format) Type() string { return "FORMAT" }

func (f *format) Set(name string) (err error) {
	if template, ok := strings.CutPrefix(name, formatJSONPath); ok && slices.Contains(f.choices, formatJSONPath) {
		f.name = formatJSONPath
		f.template, err = parseTemplate(template)
		return err
	}
	if !slices.Contains(f.choices, name) {
		return fmt.Errorf("choose one of %s", strings.Join(f.choices, ", "))
	}
	f.name = name
	return nil
}

// isData reports whether the format is JSON or YAML.
func (f *format) isData() bool { return f.name == formatJSON || f.name == formatYAML }

// encoder writes values as they come, as YAML documents or JSON.
type encoder struct {
	out    *printer
	format string
	// array wraps JSON values in one, which close ends.
	array   bool
	written int
}

func (a *app) newEncoder(f *format, array bool) *encoder {
	return &encoder{out: a.out, format: f.name, array: array && f.name == formatJSON}
}

func (e *encoder) encode(value any) error {
	marshal := manifest.JSON
	if e.format == formatYAML {
		marshal = manifest.YAML
	}
	encoded, err := marshal(value)
	if err != nil {
		return err
	}
	text := string(encoded)
	switch {
	case e.array && e.written == 0:
		text = "[" + indented(text)
	case e.array:
		text = "," + indented(text)
	case e.format == formatYAML && e.written > 0:
		text = "---\n" + text
	}
	e.written++
	e.out.write(text)
	return e.out.err
}

// indented returns JSON as an item of an array, on lines of its own.
func indented(text string) string {
	return strings.ReplaceAll("\n"+strings.TrimSpace(text), "\n", "\n  ")
}

func (e *encoder) close() {
	if e.array && e.written == 0 {
		e.out.linef("[]")
	} else if e.array {
		e.out.write("\n]\n")
	}
}

func encodeAll[T any](e *encoder, values []T) error {
	for _, value := range values {
		if err := e.encode(value); err != nil {
			return err
		}
	}
	e.close()
	return nil
}

var diffColors = map[byte]string{'-': "\x1b[31m", '+': "\x1b[32m", '@': "\x1b[36m"}

// printDiff prints a unified diff of two values as YAML. A nil value is an empty document.
func (a *app) printDiff(path string, before, after any) error {
	from, fromErr := sortedYAML(before)
	to, toErr := sortedYAML(after)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return err
	}
	a.printTextDiff(path, from, to)
	return nil
}

func (a *app) printTextDiff(path string, from, to []byte) {
	colored := isTerminal(a.out.file) && os.Getenv("NO_COLOR") == ""
	var out strings.Builder
	for line := range strings.Lines(udiff.Unified("before/"+path, "after/"+path, string(from), string(to))) {
		color := diffColors[line[0]]
		line = escape(strings.TrimSuffix(line, "\n"))
		if colored && color != "" {
			line = color + line + "\x1b[0m"
		}
		out.WriteString(line + "\n")
	}
	a.out.write(out.String())
}

// sortedYAML sorts keys, since the server keeps no order and a diff must not show one.
func sortedYAML(value any) ([]byte, error) {
	encoded, err := json.Marshal(value)
	if err != nil || value == nil {
		return nil, err
	}
	sorted := jsontext.Value(encoded)
	if err := sorted.Format(jsontext.ReorderRawObjects(true)); err != nil {
		return nil, err
	}
	return manifest.YAML(json.RawMessage(sorted))
}
