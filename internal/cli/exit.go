package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/arbor-store/arbor/resource"
)

const (
	exitFailed = iota + 1
	exitUsage
	exitInvalid
	exitNotFound
	exitConflict
	exitDenied
	exitUnavailable
	exitTimeout
	exitUnconfirmed
	// exitDiffFailed stands in for exitFailed in diff, where that status means a difference.
	exitDiffFailed
	exitDiffers     = exitFailed
	exitInterrupted = 130
)

const exitHelp = `Exit status:
  0 success            3 invalid or too large  6 not signed in, or forbidden  9 not confirmed
  1 other failure      4 not found             7 server unavailable           130 interrupted
  2 bad command line   5 conflict              8 --timeout passed
For diff, 1 is a difference, and 10 any other failure.`

// failure is an error of arborctl's own that has an exit status. One with no message only sets that.
type failure struct {
	status  int
	message string
}

func (f *failure) Error() string { return f.message }

func failf(status int, format string, args ...any) error {
	return &failure{status, fmt.Sprintf(format, args...)}
}

func exitStatus(err error) int {
	if f, ok := errors.AsType[*failure](err); ok {
		return f.status
	}
	switch resource.CodeOf(err) {
	case resource.Invalid, resource.TooLarge:
		return exitInvalid
	case resource.NotFound:
		return exitNotFound
	case resource.AlreadyExists, resource.Conflict, resource.Terminating, resource.InUse, resource.Protected:
		return exitConflict
	case resource.Unauthenticated, resource.Forbidden:
		return exitDenied
	case resource.Unavailable:
		return exitUnavailable
	default:
		return exitFailed
	}
}

// report prints one line for each error that was joined.
func (a *app) report(err error) {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		if err.Error() != "" {
			a.log.linef("error: %v", err)
		}
		return
	}
	for _, one := range joined.Unwrap() {
		a.report(one)
	}
}

func (a *app) reportUsage(cmd *cobra.Command, err error) {
	for line := range strings.SplitSeq("error: "+strings.TrimSpace(err.Error()), "\n") {
		a.log.linef("%s", strings.ReplaceAll(line, "\t", "  "))
	}
	a.log.linef("See \"%s --help\".", cmd.CommandPath())
}
