.PHONY: build install demo test tools lint api-baseline test-terraform test-go test-tofu test-race test-faults test-simulation test-delivery test-release bench

TOOLS := $(CURDIR)/.tools/bin

# The tags leave out parts of libraries that tfrun does not use. The linker drops the symbols, and pads functions less.
# The Dockerfile and .goreleaser.yaml do the same.
BUILDFLAGS := -tags disable_grpc_modules,grpcnotrace,urfave_cli_no_docs -ldflags '-s -w -funcalign=16'

build: ## Build bin/tfrun
	go build $(BUILDFLAGS) -o bin/tfrun ./cmd/tfrun

install: ## Install tfrun into $GOBIN, or ~/go/bin
	go install $(BUILDFLAGS) ./cmd/tfrun

demo: build ## Walk examples/quickstart through a feature branch, staging and master
	@scripts/tools.sh terraform
	@PATH="$(CURDIR)/bin:$(TOOLS):$$PATH" scripts/demo.sh

test: lint test-terraform test-go ## Run the everyday checks; CI adds test-tofu

tools: ## Put what the checks need in .tools/
	@scripts/tools.sh terraform tofu golangci-lint tflint providers gitlab-ci-local conftest git-lfs sops apidiff consul moto postgresql

# The linter caches findings with their paths, so each checkout needs a cache of its own.
lint: tools
	GOLANGCI_LINT_CACHE="$(CURDIR)/.tools/lint-cache" "$(TOOLS)/golangci-lint" run
	go vet -tags delivery ./...
	scripts/check-api.sh

api-baseline: ## Write the released Go API that `make lint` compares with; needs the git history
	scripts/check-api.sh baseline

test-terraform: tools
	scripts/check-terraform.sh

# The stories are most of the time, so only those in which much runs side by side get the race detector.
# Many stories wait, for a lock or between two writes, so more of them run at once than there are cores.
RACE_STORIES := ^TestStories$$/terraform/^(whole_flow|upstream_after|redeploy|cancel)$$|^TestStoriesOnce$$/^(parallel|related|requests)$$
TOFU_STORIES := ^TestStories$$/^tofu$$
times-cores = $(shell echo $$(($(1) * $$(getconf _NPROCESSORS_ONLN))))
STORYFLAGS := -timeout 1h -parallel $(call times-cores,2)

# By default, the race detector has each package's tests sleep for a second at their end.
test-go: export GORACE := atexit_sleep_ms=0
test-go: tools
	go test -race -timeout 1h -p $(call times-cores,2) $$(go list ./... | grep -v /cmd/tfrun$$)
	go test -race $(STORYFLAGS) ./cmd/tfrun -run '$(RACE_STORIES)'
	go test -timeout 1h -parallel $(call times-cores,3) ./cmd/tfrun -skip '$(RACE_STORIES)|$(TOFU_STORIES)'

test-tofu: tools ## Repeat on OpenTofu the stories that `make test` runs on Terraform
	go test -timeout 1h -parallel $(call times-cores,3) ./cmd/tfrun -run '$(TOFU_STORIES)'

test-race: tools ## Run every story with the race detector
	go test -race $(STORYFLAGS) ./cmd/tfrun

test-faults: tools ## Run the whole fault matrix; `make test` runs a sample
	go test $(STORYFLAGS) -timeout 2h ./cmd/tfrun -run TestFaultMatrix -faults.all

test-simulation: tools ## Simulate 5,000 histories, replay 20 on real Terraform, and put known faults back; `make test` runs a sample
	go test -timeout 4h ./runner -simulation.histories 5000 -simulation.real 20 -simulation.faults

test-delivery: ## Test the redeploy targets against real servers, on loopback
	scripts/test-delivery.sh

test-release: ## Build the release binaries, and run the quickstart with them
	@scripts/tools.sh terraform goreleaser
	PATH="$(TOOLS):$$PATH" scripts/check-release.sh

# ROWS is a pattern over all, one, many, requests, after, history, none, large and workspaces.
bench: build ## Time tfrun against its targets, as in: make bench ROWS='all|one' ROUNDS=5
	@scripts/tools.sh terraform providers terragrunt moto
	go test ./bench -run '^$$' -bench 'Targets/^($(or $(ROWS),.*))$$' -benchtime 1x -timeout 1h -rounds $(or $(ROUNDS),3) $(BENCHFLAGS)
