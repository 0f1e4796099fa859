VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
BUILD := CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=$(VERSION)"
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
# Tests that start real processes share one build.
TEST := PARLEY_BINARY="$(CURDIR)/bin/parley-test" go test

.PHONY: run build test lint chaos bench dist test-binary

run: ## Start the demo
	go run ./cmd/parley demo

build: ## Build bin/parley
	$(BUILD) -o bin/parley ./cmd/parley

test-binary:
	go build $(RACE) -o bin/parley-test ./cmd/parley

test: test-binary ## Run every test that this machine can; RACE=-race adds the race detector
	$(TEST) $(RACE) -count=1 -timeout 14m -json ./... | go run ./testkit/summary $(SUMMARY)

lint: ## Needs golangci-lint, and `npm ci`
	golangci-lint run ./...
	npm run --silent lint
	npm run --silent typecheck
