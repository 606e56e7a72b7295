package cli_test

import (
	"bufio"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"

	"github.com/arbor-store/arbor/internal/apitest"
	"github.com/arbor-store/arbor/internal/proctest"
	"github.com/arbor-store/arbor/internal/storetest"
)

// prompt is a delete on a terminal, stopped at its question.
type prompt struct {
	t        *testing.T
	cmd      *exec.Cmd
	terminal *os.File
}

func askToDelete(t *testing.T, s *storetest.Fixture, path string) prompt {
	cmd := exec.CommandContext(t.Context(), proctest.Path("arborctl"), "delete", path, "--server", apitest.Serve(t, s.Store).URL, "--token", apitest.OperatorToken)
	terminal, err := pty.Start(cmd)
	require.NoError(t, err)
	t.Cleanup(func() { _ = terminal.Close() })
	shown, err := bufio.NewReader(terminal).ReadString(']')
	require.NoError(t, err, shown)
	require.True(t, strings.HasSuffix(shown, "Delete "+path+"? [y/N]"), shown)
	return prompt{t, cmd, terminal}
}

// answer types keys, and returns the exit status.
func (p prompt) answer(keys string) int {
	_, err := p.terminal.WriteString(keys)
	require.NoError(p.t, err)
	go p.terminal.WriteTo(new(strings.Builder)) //nolint:errcheck // Some systems hold an exit back until the output is read.
	_ = p.cmd.Wait()
	return p.cmd.ProcessState.ExitCode()
}

func TestOnlyYesDeletes(t *testing.T) {
	t.Parallel()
	s := storetest.New(t)
	org := s.Organization("acme")
	s.Widget(org, "blue")

	for keys, status := range map[string]int{"\n": 9, "no\n": 9, "\x04": 9, "\x03": 130} {
		require.Equal(t, status, askToDelete(t, s, org.Path).answer(keys), "%q", keys)
		require.False(t, s.Get(org).Deleting())
	}
	require.Zero(t, askToDelete(t, s, org.Path).answer("Y\n"))
	require.True(t, s.Get(org).Deleting())
}

func TestDeleteSparesANamesakeCreatedDuringTheQuestion(t *testing.T) {
	t.Parallel()
	s := storetest.New(t)
	org := s.Organization("acme")
	s.Widget(org, "blue")
	question := askToDelete(t, s, org.Path)

	s.Delete(org)
	s.CollectAll()
	namesake := s.Organization("acme")

	require.Zero(t, question.answer("y\n"))
	require.False(t, s.Get(namesake).Deleting())
}
