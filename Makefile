GO ?= go
PREFIX ?= /usr/local
BIN := bin
# VERSION=v1.2.3 names the build. By default its tag or commit does.
VERSION := $(shell cmd/systole/packaging/version.sh)

.PHONY: build install dist demo test models proof fuzz chaos leaders powercut syncs mutate soak integration differential verify simulate mutants guards bench bench-peers bench-scale purity lint clean

# Static, and free of this machine's paths. gRPC's debug pages use templates, which would
# make the linker keep every exported method: a third more to load at each start.
build:
	CGO_ENABLED=0 $(GO) build -trimpath -tags grpcnotrace -o "$(BIN)/" \
		-ldflags='-s -w -X github.com/systole/systole/impl/base/version.release=$(VERSION)' ./cmd/systole ./cmd/systole-check

# Not every shell expands the tilde in PREFIX=~/.local.
install: root = $(DESTDIR)$(if $(filter ~%,$(firstword $(PREFIX))),$(subst ~,$(HOME),$(PREFIX)),$(PREFIX))
install: build
	umask 022 && mkdir -p "$(root)/bin"
	install -m 755 "$(BIN)/systole" "$(BIN)/systole-check" "$(root)/bin"
	cmd/systole/packaging/completions.sh "$(BIN)/systole" "$(root)/share"

# Archives for Linux and macOS, Debian packages and checksums, in dist/.
dist:
	GO="$(GO)" VERSION="$(VERSION)" cmd/systole/packaging/dist.sh

# Counts the words of Newton's Opticks, which ships with Go.
demo: build
	bin/systole streaming -jt local -output bin/demo -overwrite \
		-input "$$($(GO) env GOROOT)/src/testdata/Isaac.Newton-Opticks.txt" \
		-mapper "sh -c 'tr A-Z a-z | grep -oE [a-z]+'" -reducer 'uniq -c' -numReduceTasks 2
	@printf '\nThe most frequent words:\n'
	@cat bin/demo/part-* | sort -rn | sed 10q

test: purity
	$(GO) test ./...

# Tests against real servers, which they start themselves. One that lacks a program
# is skipped, or fails with CI=true; .ci/run shows what to install.
integration:
	$(GO) test -tags integration -count=1 -p 1 -timeout 20m \
		$$(grep -rlE --include='*_test.go' '^//go:build integration' . | sed 's|/[^/]*$$||' | sort -u)

# Runs drawn jobs on real Hadoop and on Systole, and compares their outputs. It needs a JDK and Maven.
DRAWS ?= 100
differential:
	$(GO) test -tags integration -count=1 -timeout 0 ./fuzz/differential -run TestDrawnJobs -rapid.checks $(DRAWS) -rapid.seed $(SEED) -rapid.nofailfile

# Checks the Promela models with Spin, and ties them to the cores. It needs spin and gcc.
models:
	$(GO) test -tags verify -count=1 -timeout 30m ./spec/models

# Checks the proof without bounds, and holds the real core to its invariant. It needs z3.
proof:
	$(GO) test -tags verify -count=1 ./spec/proof
	$(GO) test -count=1 ./fuzz/simulator -run Invariant -seeds 10000

# Every check of the protocol that docs/development/verification.md describes. The planted bugs come
# last, since catching one counts only if the same check passes without it.
verify: models proof simulate
	$(GO) test -count=1 ./spec ./fuzz
	$(GO) test -count=1 ./fuzz/properties -rapid.checks=2000
	$(GO) test -count=1 ./fuzz/reuse -rapid.checks=30
	$(GO) test -count=1 ./impl/storage/renaming -stride 11
	$(GO) test -count=1 -tags verify ./fuzz/mutants
	$(GO) run ./cmd/systole-mutants

SEEDS ?= 10000
simulate:
	$(GO) run ./cmd/systole-sim -seeds $(SEEDS) -cover

# Runs every layer of checks against every planted bug, and prints the table.
mutants:
	$(GO) run ./cmd/systole-mutants -table

# Removes each guard between users in turn, and requires that its test notices. It needs root.
guards:
	$(GO) test -tags integration -count=1 ./fuzz/accounts
	$(GO) run ./cmd/systole-mutants -accounts

# Runs each fuzz target for FUZZTIME. An input that fails is saved under fuzz/testdata.
FUZZTIME ?= 30s
fuzz:
	$(GO) test -c -fuzz . -o bin/test/fuzz ./fuzz
	cd fuzz && targets=$$(../bin/test/fuzz -test.list '^Fuzz') && for target in $$targets; do \
		echo "$$target" && ../bin/test/fuzz -test.run '^$$' -test.fuzz "^$$target\$$" -test.fuzztime $(FUZZTIME) \
			-test.fuzzcachedir "$$($(GO) env GOCACHE)/fuzz/systole" || exit; \
	done

# Breaks real clusters. Each fault first comes alone, and then mixed with others.
# A failure names its SEED and ROUND, with which it can be run again. ONLY names one test.
SEED ?= 1
ROUNDS ?= 0
PARALLEL ?= 4
chaos:
	$(GO) test -tags chaos -count=1 ./impl/base/fault
	cd fuzz/chaos && $(GO) test -tags chaos -timeout 0 -parallel $(PARALLEL) -run '$(if $(ONLY),^$(ONLY)$$,TestChaos)$(if $(ROUND),/^$(ROUND)_)' -seed $(SEED) -rounds $(ROUNDS)

# Freezes a JobTracker before each of its calls to the storage, and wakes it at each step of its successor.
STRIDE ?= 1
leaders:
	$(GO) test -tags integration -count=1 -timeout 0 -v -run Deposed ./impl/storage/renaming ./impl/storage/local ./impl/storage/s3 -stride $(STRIDE)

# Cuts the power under the real daemons, on a FUSE mount. It needs root.
powercut:
	cd fuzz/powercut && $(GO) test -tags verify -timeout 30m -run TestPowerCuts

# Removes each sync from the product in turn, and requires that the power cuts notice.
syncs:
	cd fuzz/powercut && $(GO) test -tags verify -timeout 60m -run TestEachSyncIsNeeded

# Changes each operator of protocol/ in turn, and requires that the tests notice 95% of the changes.
mutate:
	$(GO) run ./cmd/systole-mutate

# Requires that the daemons' memory, descriptors and disk stay flat over many jobs.
JOBS ?= 2000
soak:
	$(GO) test -tags chaos -count=1 -timeout 0 -v ./fuzz/chaos -run TestSoak -jobs $(JOBS)

# Times jobs beside Unix tools. It needs GNU sort, Python and DuckDB, and a machine that does nothing else.
bench: build
	$(GO) run ./cmd/systole-bench "$(BIN)/systole"

# Times three jobs beside GNU parallel, DuckDB, Hadoop and Spark, and skips those that are not installed.
bench-peers: build
	$(GO) run ./cmd/systole-bench "$(BIN)/systole" peers

# Sorts 5 GB, which needs 30 GB of disk, sorts across slow links, which needs root, and loads a JobTracker with 10,000 trackers.
bench-scale: build
	$(GO) run ./cmd/systole-bench "$(BIN)/systole" growth network
	$(GO) run ./cmd/systole-load "$(BIN)/systole"
	$(GO) test -run '^$$' -bench Heartbeat ./protocol/jobtracker
	$(GO) test -run '^$$' -bench ALargeHistory ./impl/jobtrackerd

purity:
	$(GO) run ./cmd/systole-purity ./...

# .ci/run shows how to build the golangci-lint that this tree is checked with.
lint:
	golangci-lint run ./...

clean:
	rm -rf bin dist
