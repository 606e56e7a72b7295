GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
LINTER := bin/tools/golangci-lint-$(lastword $(subst @, ,$(GOLANGCI_LINT)))
WEB := internal/web
GENERATED := graph/generated $(WEB)/vendor.json go.mod go.sum bench/go.mod bench/go.sum

.PHONY: help build run test test-js lint generate check-generated bench assets

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' Makefile

build: assets ## Build the programs into bin/
	go build -o bin/ ./cmd/...

run: build ## Run everything on a private PostgreSQL, with a demo tree
	bin/arbor dev --demo --log-format text $(ARGS)

test: ## Run the Go tests on a private PostgreSQL
	go test $(ARGS) ./...

test-js: $(WEB)/node_modules build ## Run the tests that need Node.js and Chromium
	cd $(WEB) && node --test --test-concurrency=1 test/*.test.js

lint: $(LINTER) $(WEB)/node_modules ## Run the linters and type checkers
	go vet ./...
	$(LINTER) run
	cd bench && go vet ./... && ../$(LINTER) run
	cd $(WEB) && npm run --silent check

generate: $(WEB)/node_modules ## Regenerate what derives from the schema and the package lists
	go tool gqlgen generate
	cd $(WEB) && npm run --silent vendor
	go mod tidy
	cd bench && go mod tidy

check-generated: generate ## Fail if generated files were out of date
	git diff --exit-code -- $(GENERATED)

bench: build ## Measure the release build through HTTP
	cd bench && go run . $(ARGS)

assets: $(if $(shell command -v npm),$(WEB)/static/vendor)
	@test -d $(WEB)/static/vendor || echo "npm is not installed, so the pages will load their libraries from a CDN."

$(WEB)/static/vendor: $(WEB)/node_modules $(WEB)/vendor.js
	cd $(WEB) && npm run --silent vendor

$(WEB)/node_modules: $(WEB)/package-lock.json
	cd $(WEB) && npm ci --ignore-scripts
	@touch $@

$(LINTER):
	GOBIN="$(CURDIR)/$(@D)" go install $(GOLANGCI_LINT)
	mv $(@D)/golangci-lint $@
