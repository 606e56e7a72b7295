// Command controller makes every Task ready, with client/controller. It reads ARBOR_URL and ARBOR_TOKEN.
package main

import (
	"context"
	"log"
	"os"

	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/client"
	"github.com/arbor-store/arbor/client/controller"
)

type spec = map[string]any

func main() {
	arbor, err := client.New(os.Getenv("ARBOR_URL"), os.Getenv("ARBOR_TOKEN"))
	if err != nil {
		log.Fatal(err)
	}
	tasks := controller.Controller[spec]{Client: arbor, Kind: fixture.Tasks.Plural(), Workers: fixture.Workers, Reconcile: reconcile}
	if err := tasks.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func reconcile(context.Context, *client.Object[spec]) (controller.Result, error) {
	return controller.Result{}, nil
}
