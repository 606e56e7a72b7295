// Command arborctl is Arbor's command-line client.
package main

import (
	"context"
	"os"

	"github.com/arbor-store/arbor/internal/cli"
)

func main() { os.Exit(cli.Main(context.Background(), os.Args[1:])) }
