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

chaos: test-binary ## kill -9 and Postgres restarts under load, on one node and on three
	CHAOS_KILLS=200 CHAOS_POSTGRES_RESTARTS=20 CHAOS_CLUSTER_ROUNDS=2 CHAOS_OUTAGE_MS=10000 $(TEST) -count=1 -timeout 60m -v ./testkit/chaos

bench: ## Reproduce docs/performance.md; BENCH="burst paced" picks workloads
ifdef BENCH
	go run ./testkit/bench $(BENCH)
else
	go run ./testkit/bench burst paced crowd quiet fanout wide large memory scale
	go run ./testkit/bench -postgres burst nodes scale
	go run ./testkit/bench -runs 1000000 scale
	go run ./testkit/bench -postgres -runs 1000000 scale
endif

dist: ## Static archives with checksums, in dist/
	rm -rf dist && mkdir dist
	set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*}; arch=$${platform#*/}; name=parley_$(VERSION)_$${os}_$$arch; \
		mkdir dist/$$name; cp -R README.md CHANGELOG.md LICENSE docs dist/$$name; \
		GOOS=$$os GOARCH=$$arch $(BUILD) -o dist/$$name/ ./cmd/parley; \
		if [ $$os = windows ]; then (cd dist && zip -qr $$name.zip $$name); else tar -C dist -czf dist/$$name.tar.gz $$name; fi; \
		rm -r dist/$$name; \
	done
	cd dist && shasum -a 256 parley_* > SHA256SUMS
