package resource

import (
	"bytes"
	"encoding/json"

	"github.com/go-json-experiment/json/jsontext"
)

// Pointer extends a JSON Pointer by the given keys, escaping each.
func Pointer(base string, keys ...string) string {
	pointer := jsontext.Pointer(base)
	for _, key := range keys {
		pointer = pointer.AppendToken(key)
	}
	return string(pointer)
}

// ValueAt returns the part of a JSON document at a JSON Pointer, or nil if there is none.
func ValueAt(document json.RawMessage, pointer string) (json.RawMessage, error) {
	if !jsontext.Pointer(pointer).IsValid() {
		return nil, Invalidf("/pointer", "%.120q is not a JSON Pointer such as /spec/color", pointer)
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(document), jsontext.AllowDuplicateNames(true))
	for key := range jsontext.Pointer(pointer).Tokens() {
		if !enter(dec, key) {
			return nil, nil
		}
	}
	value, err := dec.ReadValue()
	return json.RawMessage(value.Clone()), err
}

// enter moves to the member or element of the next value that a key names, if there is one.
func enter(dec *jsontext.Decoder, key string) bool {
	opening, err := dec.ReadToken()
	if err != nil || opening.Kind() != '{' && opening.Kind() != '[' {
		return false
	}
	isObject := opening.Kind() == '{'
	for i := 0; err == nil && dec.PeekKind() != '}' && dec.PeekKind() != ']'; i++ {
		name := jsontext.Int(int64(i))
		if isObject {
			name, err = dec.ReadToken()
		}
		if err == nil && name.String() == key {
			return true
		}
		err = dec.SkipValue()
	}
	return false
}
