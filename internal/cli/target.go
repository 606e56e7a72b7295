package cli

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/pflag"

	"github.com/arbor-store/arbor/client"
	"github.com/arbor-store/arbor/internal/devdir"
)

// target holds the flags that choose a server. The environment is read later, so that help never shows a token.
type target struct{ server, token, dataDir string }

func (t *target) bind(flags *pflag.FlagSet) {
	flags.StringVarP(&t.server, "server", "s", "", "the server's `URL` ($ARBOR_SERVER)")
	flags.StringVar(&t.token, "token", "", "the bearer `TOKEN` ($ARBOR_TOKEN)")
	flags.StringVar(&t.dataDir, "data-dir", "", "the `FOLDER` of a local \"arbor dev\" ($ARBOR_DATA_DIR)")
}

func (t *target) connect() (*client.Client, error) {
	server, token := cmp.Or(t.server, os.Getenv("ARBOR_SERVER")), cmp.Or(t.token, os.Getenv("ARBOR_TOKEN"))
	switch {
	case t.dataDir != "" && t.server != "":
		return nil, failf(exitUsage, "--server and --data-dir each choose a server: give one")
	case t.dataDir != "":
		// The flag outranks the environment, whose token is meant for another server.
		return connectLocal(devdir.Dir(t.dataDir), t.token)
	case server == "":
		return connectLocal(cmp.Or(devdir.Dir(os.Getenv("ARBOR_DATA_DIR")), devdir.Default()), token)
	case token == "":
		return nil, failf(exitDenied, "a server that you name needs a token: give --token or ARBOR_TOKEN")
	}
	return newClient(server, token)
}

// connectLocal is the only reader of the dev token, which so goes only to the server that announced it.
func connectLocal(dir devdir.Dir, token string) (*client.Client, error) {
	dir = dir.Expand()
	server, err := dir.Announced(devdir.URL)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, failf(exitUnavailable, `no "arbor dev" is running in %s: start one, or give --server and --token`, dir)
	}
	if err == nil && token == "" {
		token, err = dir.Read(devdir.Token)
	}
	if err != nil {
		return nil, err
	}
	return newClient(server, token)
}

func newClient(server, token string) (*client.Client, error) {
	c, err := client.New(server, token)
	if err != nil {
		return nil, failf(exitUsage, "%v", err)
	}
	return c, nil
}

// command returns a command line to copy, which reaches the same server. It never has the token.
func (t *target) command(args ...string) string {
	words := []string{"arborctl"}
	if t.server != "" {
		words = append(words, "--server", t.server)
	}
	if t.dataDir != "" {
		words = append(words, "--data-dir", t.dataDir)
	}
	return shellescape.QuoteCommand(slices.Concat(words, args))
}
