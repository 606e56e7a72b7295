// Command bench measures Arbor's release build through HTTP. README.md has the method.
package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/arbor-store/arbor/bench/compare"
	"github.com/arbor-store/arbor/bench/growth"
	"github.com/arbor-store/arbor/bench/neighbour"
	"github.com/arbor-store/arbor/bench/typed"
	"github.com/arbor-store/arbor/bench/upgrade"
	"github.com/arbor-store/arbor/bench/watch"
	"github.com/arbor-store/arbor/bench/wide"
)

var commands = map[string]func(ctx context.Context, args []string) error{
	"compare":   compare.Run,
	"growth":    growth.Run,
	"neighbour": neighbour.Run,
	"typed":     typed.Run,
	"upgrade":   upgrade.Run,
	"watch":     watch.Run,
	"wide":      wide.Run,
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	name := "compare"
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		name, args = args[0], args[1:]
	}
	command, ok := commands[name]
	if !ok {
		return fmt.Errorf("%q is not one of %v", name, slices.Sorted(maps.Keys(commands)))
	}
	return command(ctx, args)
}
