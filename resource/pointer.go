package resource

import (
	"encoding/json"
	"strconv"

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
	for key := range jsontext.Pointer(pointer).Tokens() {
		if document = member(document, key); document == nil {
			break
		}
	}
	return document, nil
}

func member(container json.RawMessage, key string) json.RawMessage {
	var object map[string]json.RawMessage
	if json.Unmarshal(container, &object) == nil {
		return object[key]
	}
	var array []json.RawMessage
	i, err := strconv.Atoi(key)
	if err != nil || strconv.Itoa(i) != key || json.Unmarshal(container, &array) != nil || i < 0 || i >= len(array) {
		return nil
	}
	return array[i]
}
