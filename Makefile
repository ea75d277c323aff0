export CGO_ENABLED := 0

# Development tools are pinned here, outside the product's module graph.
TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/holdfast-tools
SQLC := github.com/sqlc-dev/sqlc/cmd/sqlc@v1.31.1
GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
WORKFLOWCHECK := go.temporal.io/sdk/contrib/tools/workflowcheck@v0.6.0
PYTHON_TOOLS := openai==3.76.1 ruff==0.17.8 schemathesis==4.32.5

# Tests that drive the gateway with Python clients use the ones that `make python-tools` installed.
export HOLDFAST_TEST_PYTHON ?= $(wildcard $(TOOLS)/python/bin/python)

WEB := api/console/web

.PHONY: console console-types console-lint browser-lint python-tools run build test test-llama lint generate check-generated tools

run: build
	@exec bin/holdfast serve --install-postgres

build:
	@test -e bin/holdfast || echo "The first build compiles the Temporal server, which takes several minutes."
	go build -ldflags='-s -w' -o bin/holdfast ./cmd/holdfast

# Many tests wait on other processes, so one more runs at once than there are cores.
test: build
	@! command -v npm >/dev/null || $(MAKE) -s $(WEB)/node_modules
	HOLDFAST_TEST_BINARY='$(CURDIR)/bin/holdfast' go test -count=1 -parallel=$$(($$(getconf _NPROCESSORS_ONLN) + 1)) -timeout=30m ./...

# Archives, Debian packages and checksums. Each target compiles the Temporal server anew.
TARGETS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
.PHONY: dist
dist:
	deploy/dist.sh bin/dist $(TARGETS)

# `make test` runs the same with a few dozen turns. docs/chaos.md explains the report.
SEED ?= 1
TURNS ?= 2000
FAULTS ?= 100
.PHONY: chaos
chaos: build
	HOLDFAST_TEST_BINARY='$(CURDIR)/bin/holdfast' go test ./internal/chaos -count=1 -timeout=0 -v -run '^TestPromisesHold$$' \
		-chaos.seed='$(SEED)' -chaos.turns='$(TURNS)' -chaos.faults='$(FAULTS)' $(if $(KEEP),-chaos.keep)

# Opt-in, since it needs llama-server and a model.
test-llama: build
	HOLDFAST_TEST_BINARY='$(CURDIR)/bin/holdfast' HOLDFAST_TEST_GGUF='$(abspath $(GGUF))' \
		go test -count=1 -timeout=30m -tags llama -v -run TestLlamaServer ./internal/e2e

lint: tools python-tools console-lint browser-lint
	'$(TOOLS)/golangci-lint' run ./...
	'$(TOOLS)/workflowcheck' -test=false ./workflows/...
	'$(TOOLS)/python/bin/ruff' check --no-cache --select E,F,B,ANN internal
	'$(TOOLS)/python/bin/ruff' format --no-cache --check internal

generate: tools
	'$(TOOLS)/sqlc' generate

check-generated: tools $(WEB)/node_modules
	cd $(WEB) && npx vite build --logLevel warn --outDir node_modules/.dist && diff -rq node_modules/.dist ../dist
	'$(TOOLS)/sqlc' diff
	go mod tidy -diff

# The console's build is committed, so that building Holdfast needs only Go.
console: $(WEB)/node_modules
	cd $(WEB) && npx vite build

console-types: $(WEB)/node_modules
	go run ./api/console/openapi > $(WEB)/node_modules/.openapi.json
	cd $(WEB) && npx openapi-typescript node_modules/.openapi.json --default-non-nullable=false -o src/api/schema.d.ts

console-lint: console-types
	cd $(WEB) && npx eslint . && npx tsc

# The script that the browser tools run in a page borrows the console's linter and type checker.
browser-lint: $(WEB)/node_modules
	$(WEB)/node_modules/.bin/eslint --config $(WEB)/eslint.config.js --max-warnings 0 internal/browser/page.js
	$(WEB)/node_modules/.bin/tsc --project internal/browser

$(WEB)/node_modules: $(WEB)/package-lock.json
	cd $(WEB) && npm ci
	@touch $@

tools:
	@for tool in $(SQLC) $(GOLANGCI_LINT) $(WORKFLOWCHECK); do \
		name=$${tool%@*}; \
		go version -m '$(TOOLS)'/$${name##*/} 2>/dev/null | grep -Eq "mod.*[[:space:]]$${tool#*@}[[:space:]]" || \
			GOBIN='$(TOOLS)' go install $$tool || exit; \
	done

python-tools:
	@test -x '$(TOOLS)/python/bin/pip' || python3 -m venv '$(TOOLS)/python'
	'$(TOOLS)/python/bin/pip' install --quiet --disable-pip-version-check $(PYTHON_TOOLS)
