// Package program is what the main functions of Arbor's programs share: flags with environment
// variables, logging, signals and the exit status.
package program

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
)

// version is set by the linker for a release.
var version string

// Version returns the release, or else the module version that the program was built from.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		return info.Main.Version
	}
	return version
}

// Flags are those that every server has.
type Flags struct {
	LogLevel  slog.Level       `default:"info" placeholder:"LEVEL" help:"The least severe level to log: debug, info, warn or error."`
	LogFormat string           `default:"json" enum:"json,text" help:"The format of the log on standard error: json or text."`
	Version   kong.VersionFlag `env:"-" help:"Print the version."`
}

// Logger returns the log that the flags describe.
func (f *Flags) Logger() *slog.Logger {
	options := &slog.HandlerOptions{Level: f.LogLevel}
	if f.LogFormat == "text" {
		return slog.New(slog.NewTextHandler(os.Stderr, options))
	}
	return slog.New(slog.NewJSONHandler(os.Stderr, options))
}

// Database is the flag of a command that works on a database.
type Database struct {
	DatabaseURL string `required:"" placeholder:"URL" help:"The PostgreSQL database."`
}

// Validate refuses an empty URL, as from a shell variable that is not set. The driver would take it
// to mean the machine's default database.
func (d *Database) Validate() error {
	if strings.TrimSpace(d.DatabaseURL) == "" {
		return errors.New("name the database with --database-url or ARBOR_DATABASE_URL")
	}
	return nil
}

// headroom returns memory that is never touched, and so is never resident, but that Go's collector
// counts as live. A server's real heap is so small that it would otherwise be collected dozens of times
// a second. Unlike a higher GOGC, this adds a fixed amount, however large the heap grows.
func headroom() []byte { return make([]byte, 32<<20) }

// Main parses the command line into cli and runs it. Its Run methods may take a context.Context, which
// ends on SIGINT or SIGTERM, and a *slog.Logger. A second signal ends the process at once.
func Main(name, description string, cli any, flags *Flags, options ...kong.Option) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	defer runtime.KeepAlive(headroom())
	command := kong.Parse(cli, append(options,
		kong.Name(name), kong.Description(description), kong.DefaultEnvars("ARBOR"), kong.ShortUsageOnError(),
		kong.Vars{"version": Version()}, kong.BindTo(ctx, (*context.Context)(nil)))...)
	if err := command.Run(flags.Logger()); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		os.Exit(1)
	}
}
