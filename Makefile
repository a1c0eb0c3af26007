# GoMLX's vector kernels, which Arm runs on, exist only under this experiment of this Go.
export GOTOOLCHAIN := go1.27.3
export GOEXPERIMENT := simd

# Tools, oracles and generated checkpoints go here.
export GAVEL_WORK ?= $(HOME)/.cache/gavel

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
PREFIX ?= /usr/local
DEVICE ?= xla
FUZZTIME ?= 10m
BINARY := bin/gavel

# go-darwinml compiles a stub where MLX's headers are missing. Go's build cache does not
# see them arrive or change, but it sees the flags.
MLX_PREFIX := /opt/homebrew /usr/local
MLX_HEADER := $(firstword $(wildcard $(MLX_PREFIX:%=%/include/mlx/version.h)))
ifneq ($(MLX_HEADER),)
export CGO_CXXFLAGS := $(or $(CGO_CXXFLAGS),-O2 -g) -DGAVEL_MLX=$(firstword $(shell cksum $(MLX_HEADER)))
endif

VENV := $(GAVEL_WORK)/venv
LINTER := $(GAVEL_WORK)/bin/golangci-lint
APIDIFF := $(GAVEL_WORK)/bin/apidiff
STANDIN := $(GAVEL_WORK)/standin
KEV_SHAPE := $(GAVEL_WORK)/kev-0.8b-shape
ZIG := $(GAVEL_WORK)/zig-0.15.2/ziglang/zig
MLX_VERSION := 0.32.5
MLX_LINUX := $(GAVEL_WORK)/metal/mlx-$(MLX_VERSION)/mlx
MLX_MACOS := $(GAVEL_WORK)/macos/mlx-$(MLX_VERSION)/mlx
UNPACK_WHEEL := $(VENV)/bin/pip install --quiet --no-deps --no-compile --only-binary :all: --target
TAGS := parity,browser

.PHONY: build test demo install dist standin python python-linters lint compat parity parity-shapes parity-sample \
	test-tokenizers test-clients test-race test-race-queue test-xla test-leaks test-nocgo \
	test-arm test-arm-sample test-windows test-metal check-macos check-cuda-graphs check-archives check-device \
	peers fuzz soak

build:
	go build -ldflags "-X main.version=$(VERSION) $(LINK_FLAGS)" -o $(BINARY) ./cmd/gavel

test:
	go test -timeout 20m ./...
	@go test -v -run TestWhichSetsRun ./model/internal/kernel | grep 'kernels'

demo: build
	scripts/demo.sh bin/gavel $(STANDIN)

install:
	VERSION="$(VERSION)" scripts/release/install.sh "$(DESTDIR)$(PREFIX)"

dist:
	VERSION="$(VERSION)" scripts/release/dist.sh dist

standin:
	go run ./scripts/standin $(STANDIN)

$(VENV)/bin/pip:
	python3 -m venv $(VENV)

python-linters: | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet --no-compile -r scripts/requirements-lint.txt

python: python-linters
	$(VENV)/bin/pip install --quiet --no-compile -r scripts/requirements.txt

# Its tokenizer is trained on the oracles' text, and must be the one that was recorded.
$(KEV_SHAPE)/head.pt: $(wildcard scripts/oracles/data/*) scripts/oracles/corpus.py | python
	$(VENV)/bin/python scripts/oracles/seed_kev.py 0.8b $(KEV_SHAPE)

$(LINTER):
	GOBIN=$(dir $@) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

$(APIDIFF):
	GOBIN=$(dir $@) go install golang.org/x/exp/cmd/apidiff@v0.0.0-20260908205506-85c1c2202aba

$(ZIG): | $(VENV)/bin/pip
	$(UNPACK_WHEEL) $(dir $(@D)) ziglang==0.15.2

$(MLX_LINUX): | $(VENV)/bin/pip
	$(UNPACK_WHEEL) $(@D) mlx-cpu==$(MLX_VERSION)

$(MLX_MACOS): | $(VENV)/bin/pip
	$(UNPACK_WHEEL) $(@D) --platform macosx_14_0_arm64 mlx-metal==$(MLX_VERSION)

# What release bf4f9cf promised: its Go names, commands, flags and stored files.
compat: build $(APIDIFF)
	go test -run TestCompat ./cmd/gavel ./doctor/... ./label/... ./bench/...
	python3 -B scripts/checks/compat/check.py bin/gavel $(APIDIFF)

lint: $(LINTER) python-linters
	go vet -tags $(TAGS) ./...
	go run ./scripts/checks/typecheck windows amd64
	go run ./scripts/checks/typecheck darwin arm64
	$(LINTER) run --build-tags $(TAGS),hftokenizers ./...
	$(VENV)/bin/ruff check scripts
	$(VENV)/bin/ruff format --check scripts
	for folder in $$(find scripts -name '*.py' -exec dirname {} + | sort -u); do \
		$(VENV)/bin/mypy $$folder || exit 1; done

# Full-size checkpoints against their oracles. ARGS may hold -every N and -settings.
# parity-shapes leaves out the real weights, which take hours.
parity: TESTS := FullSize|Real
parity-shapes: TESTS := FullSize
parity parity-shapes: standin $(KEV_SHAPE)/head.pt
	go test -tags parity -count=1 -timeout 4h -v -run '$(TESTS)' ./model/parity \
		-standin $(STANDIN) -kev-shape $(KEV_SHAPE) -python $(VENV)/bin/python $(ARGS)
	go test -tags parity -count=1 -run RealEncoders ./model/bert

parity-sample: standin
	go test -tags parity -count=1 -v -run FullSizeStandIn ./model/parity \
		-standin $(STANDIN) -every 12 -settings cpu/fp32,cpu/bf16,auto/auto

# The built-in tokenizer against daulet/tokenizers, which needs cargo.
test-tokenizers:
	scripts/release/libtokenizers.sh $(GAVEL_WORK)/libtokenizers
	CGO_LDFLAGS=-L$(GAVEL_WORK)/libtokenizers go test -tags hftokenizers ./tokenize/...

# jevcompat, the official SDKs and the playground. Needs Node and Chromium.
test-clients: build
	scripts/checks/clients/run.sh bin/gavel

test-race:
	go test -race ./serve/... ./model/internal/kernel

# Simulated models only, which saves minutes of compiling.
test-race-queue:
	go test -race -tags noengine ./serve ./serve/internal/queue

# Every tiny case through XLA, of which `make test` takes a sample.
test-xla:
	GAVEL_TEST_XLA=1 go test -count=1 -timeout 30m -run TinyModels/xla ./model/parity -all-of-xla
	GAVEL_TEST_XLA=1 go test -count=1 -timeout 30m -run Largest ./model/clef -limits-on xla

# A thousand requests through XLA, compiled as they are in service.
test-leaks:
	GAVEL_TEST_XLA=1 XLA_FLAGS=--xla_backend_optimization_level=2 \
		go test -tags parity -count=1 -timeout 30m -v -run AThousandRequests ./model/parity

test-nocgo:
	CGO_ENABLED=0 go test ./model/device

# The tiny parity tests on four Arm processors, under QEMU.
test-arm:
	scripts/checks/arm.sh 4 .

test-arm-sample:
	scripts/checks/arm.sh 1 '(fp32|bf16)/(laya-english|kev-qwen35)'

# The tiny parity tests, the files' plumbing, and serve, label and train, under Wine.
test-windows: $(ZIG)
	ZIG=$(ZIG) scripts/checks/windows.sh

# Each archive of `make dist` for Linux and Windows answers a request, under QEMU or Wine if it must.
check-archives: $(ZIG)
	ZIG=$(ZIG) VERSION="$(VERSION)" scripts/checks/archives.sh

# The metal device on MLX's CPU build, under Linux. Needs g++.
test-metal: $(MLX_LINUX)
	scripts/checks/metal.sh $(MLX_LINUX)

# Compiles and links for macOS, with no Mac.
check-macos: $(ZIG) $(MLX_MACOS)
	scripts/checks/macos.sh $(ZIG) $(MLX_MACOS)

# Compiles for an A100 and an H100, with no GPU. ARGS may hold -cards, -shapes and -precisions.
check-cuda-graphs:
	go run ./scripts/checks/cudagraphs $(ARGS)

check-device: build
	bin/gavel doctor --measure --device $(DEVICE) --out check-device-$(DEVICE).json $(ARGS)

# The table of docs/performance.md. ARGS may hold --only SECTIONS and --limit N.
peers: build standin $(KEV_SHAPE)/head.pt
	$(VENV)/bin/pip install --quiet -r scripts/peers/requirements.txt
	bin/gavel plugin install cpu
	$(VENV)/bin/python scripts/peers/compare.py --gavel bin/gavel --laya $(STANDIN) --kev $(KEV_SHAPE) $(ARGS)

fuzz:
	go test -run '^$$' -fuzztime $(FUZZTIME) -fuzz FuzzParseRequest ./model
	go test -run '^$$' -fuzztime $(FUZZTIME) -fuzz FuzzParseValue ./model
	go test -run '^$$' -fuzztime $(FUZZTIME) -fuzz FuzzBody ./serve
	go test -run '^$$' -fuzztime $(FUZZTIME) -fuzz FuzzEncode ./tokenize
	go test -run '^$$' -fuzztime $(FUZZTIME) -fuzz FuzzSafetensors -fuzzminimizetime 1s ./weights
	go test -run '^$$' -fuzztime $(FUZZTIME) -fuzz FuzzTorch -fuzzminimizetime 1s ./weights

soak: build standin $(KEV_SHAPE)/head.pt
	go run ./scripts/checks/soak -laya $(STANDIN) -kev $(KEV_SHAPE) $(ARGS)
