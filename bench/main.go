// Command bench measures Arbor's release build through HTTP. docs/performance.md has the method.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	binary := flag.String("arbor", "../bin/arbor", "the server to measure")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, *binary); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, binary string) error {
	a, err := startArbor(ctx, binary)
	if err != nil {
		return err
	}
	defer a.stop()
	for _, w := range workloads {
		value, err := w.measure(ctx, a)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		fmt.Printf("%-34s %10.1f %s\n", w.name, value, w.unit)
	}
	return nil
}
