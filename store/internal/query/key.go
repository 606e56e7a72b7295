package query

import (
	"encoding/json"
	"strconv"

	"github.com/arbor-store/arbor/resource"
)

// A key is a number and bytes, and sorts as its value does. Booleans have the number -Infinity, text has Infinity, and all that
// does not sort has NaN, which PostgreSQL puts after both. With the number negated, it still does.
const (
	maxKeyBytes                  = 512
	forBoolean, forText, forNone = "-Infinity", "Infinity", "NaN"
)

// keyOf returns the two columns of the key of a jsonb value.
func keyOf(value string) (number, text string) {
	return `CASE jsonb_typeof(` + value + `) WHEN 'number' THEN ` + value + `::numeric WHEN 'boolean' THEN '` + forBoolean + `' WHEN 'string' THEN '` + forText + `' ELSE '` + forNone + `' END`,
		`CASE WHEN jsonb_typeof(` + value + `) IN ('boolean', 'string') THEN substr(convert_to(` + value + ` #>> '{}', 'UTF8'), 1, ` + strconv.Itoa(maxKeyBytes) + `) ELSE '' END`
}

// valueOfKey undoes keyOf for the columns number and text. It is NULL for a key that several values share.
var valueOfKey = `CASE number WHEN '` + forNone + `' THEN NULL WHEN '` + forBoolean + `' THEN to_jsonb(text = 'true')
	WHEN '` + forText + `' THEN CASE WHEN length(text) < ` + strconv.Itoa(maxKeyBytes) + ` THEN to_jsonb(convert_from(text, 'UTF8')) END
	ELSE to_jsonb(number) END`

type key struct {
	number string
	text   []byte
}

// operandKey is keyOf in Go.
func operandKey(operand resource.Document) key {
	switch value := operand.Value.(type) {
	case json.Number:
		return key{value.String(), []byte{}}
	case bool:
		return key{forBoolean, strconv.AppendBool(nil, value)}
	case string:
		return key{forText, []byte(value[:min(len(value), maxKeyBytes)])}
	default:
		return key{forNone, []byte{}}
	}
}
