.PHONY: bench bench-growth bench-neighbour bench-table bench-typed bench-upgrade bench-watch bench-wide

bench: build ## Compare the release build with Kubernetes and PostGraphile
	cd bench && go run . $(ARGS)

bench-growth: build ## Compare a million resources with ten thousand
	cd bench && go run . growth $(ARGS)

bench-neighbour: build ## Time a quiet tenant beside one that asks for too much
	cd bench && go run . neighbour $(ARGS)

bench-table: build $(BROWSER_TESTS)/node_modules ## Time the console's table of 100,000 resources
	cd $(BROWSER_TESTS) && node table-timing.js

bench-typed: build ## Time the typed API, its schema, and indexes
	cd bench && go run . typed $(ARGS)

bench-upgrade: build ## Time the upgrade of a million resources from the first format
	cd bench && go run . upgrade $(ARGS)

bench-watch: build ## Measure the change feed
	cd bench && go run . watch $(ARGS)

bench-wide: build $(BROWSER_TESTS)/node_modules ## Time the whole API, arborctl and the console on awkward shapes of data
	cd bench && go run . wide $(ARGS)
