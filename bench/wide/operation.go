package wide

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/load"
)

// operation is a document or a command line. Words such as $leaf stand for a shape's landmarks, and # for a number that each run has to itself.
type operation struct {
	name, text   string
	operatorOnly bool
	// once means that a second run would find nothing to do.
	once bool
	// before comes before each run, and after follows the last. They are fields of Mutation, which an operator sends untimed.
	// $it stands for the value that before selects under the alias it.
	before, after string
	// extensions are those of the request.
	extensions string
	// refusal is a part of the error that it must end with.
	refusal string
}

// framed puts each operation's text where the frame has three dots. A text that starts with ! is for operators only.
func framed(prefix, frame string, list ...operation) (all []operation) {
	for _, o := range list {
		o.text, o.operatorOnly = strings.CutPrefix(o.text, "!")
		name := []rune(prefix + strings.TrimSpace(o.name+" "+strings.TrimSuffix(o.text, page)))
		o.name, o.text = string(name[:min(len(name), 140)]), strings.Replace(frame, "...", o.text, 1)
		all = append(all, o)
	}
	return all
}

func plain(texts ...string) (all []operation) {
	for _, text := range texts {
		all = append(all, operation{text: text})
	}
	return all
}

var aliasIt = regexp.MustCompile(`"it":("[^"]*"|\d+)`)

// prepare returns the operation as it is for one run.
func (v visit) prepare(o operation) (operation, error) {
	number, it := strconv.Itoa(100+fixture.ReserveAttempts(1)), ""
	err := v.mutate(strings.ReplaceAll(o.before, "#", number), func(answer []byte) error {
		if found := aliasIt.FindSubmatch(answer); found != nil {
			it = string(found[1])
		}
		return nil
	})
	fill := strings.NewReplacer("#", number, "$it", it)
	o.text, o.extensions = fill.Replace(o.text), fill.Replace(o.extensions)
	return o, err
}

func (v visit) mutate(fields string, checks ...load.Check) error {
	if fields == "" {
		return nil
	}
	return v.server.Query(`mutation { `+v.landmarks.quoted.Replace(fields)+` }`, append(checks, load.Contains(`"errors"`, 0))...)
}
