.PHONY: bench bench-growth bench-watch bench-wide

bench: build ## Compare the release build with Kubernetes and PostGraphile
	cd bench && go run . $(ARGS)
