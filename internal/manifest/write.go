package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// YAML returns the JSON form of a value as one YAML document, which Read takes back unchanged.
// Control characters are escaped, so it is safe on a terminal.
func YAML(value any) ([]byte, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	roots, err := parseJSON(encoded)
	if err != nil {
		return nil, err
	}
	prepare(roots[0])
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(roots[0]); err != nil {
		return nil, err
	}
	err = encoder.Close()
	return disguised.ReplaceAllFunc(out.Bytes(), reveal), err
}

// The library takes emoji, and all else past U+FFFF, for unprintable. So they pass through it disguised,
// as a private-use mark and their number, and so does the mark itself.
var (
	needsDisguise = regexp.MustCompile(`[\x{10000}-\x{3ffff}\x{e000}]`)
	disguised     = regexp.MustCompile(`\x{e000}[0-9a-f]{5}`)
)

func disguise(character string) string { return fmt.Sprintf("\ue000%05x", []rune(character)[0]) }

func reveal(disguise []byte) []byte {
	code, _ := strconv.ParseInt(string(disguise[len("\ue000"):]), 16, 32) // The pattern admits only digits.
	return []byte(string(rune(code)))
}

// prepare readies a tree of JSON for the library.
func prepare(node *yaml.Node) {
	for _, item := range node.Content {
		prepare(item)
	}
	unquote(node)
	// The pattern is slow, and nearly all text is ASCII.
	if utf8.RuneCountInString(node.Value) < len(node.Value) {
		node.Value = needsDisguise.ReplaceAllStringFunc(node.Value, disguise)
	}
}

// specialInOldYAML matches text that YAML 1.1 readers take for something else.
var specialInOldYAML = regexp.MustCompile(`^((?i:y|n|yes|no|on|off)|<<|=|[-+]?\d[\d_]*(:\d\d?)+(\.\d*)?)$`)

// unquote drops the quotes that no reader needs. The library puts back those that the syntax does.
func unquote(node *yaml.Node) {
	switch s := node.Value; {
	case node.Style != yaml.DoubleQuotedStyle, typeOfPlain(s) != textScalar, specialInOldYAML.MatchString(s):
	case strings.TrimLeft(s, " \n") != s, strings.HasSuffix(s, "\n\n"):
		// Space at the edge of a block is easily lost.
	case !strings.ContainsFunc(s, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }):
		node.Style = 0
	}
}

// unescapedControls are those that JSON allows in a string.
var unescapedControls = regexp.MustCompile(`[\x7f-\x9f]`)

// JSON returns a value as indented JSON. Control characters are escaped, so it is safe on a terminal.
func JSON(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	return unescapedControls.ReplaceAllFunc(out.Bytes(), func(control []byte) []byte {
		return fmt.Appendf(nil, `\u%04x`, bytes.Runes(control)[0])
	}), err
}
