name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

env:
  GOEXPERIMENT: simd

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      # Ubuntu 24.04 denies user namespaces, which the sandbox needs, to a program with no AppArmor profile. See
      # https://chromium.googlesource.com/chromium/src/+/main/docs/security/apparmor-userns-restrictions.md
      - name: Let Chromium start its sandbox
        run: |
          chromium=$(command -v chromium)
          sudo apparmor_parser --replace <<PROFILE
          abi <abi/4.0>,
          profile gavel-chromium "$(realpath "$chromium")" flags=(unconfined) {
            userns,
          }
          PROFILE
      - run: .ci/run
      # These would take .ci/run past 25 minutes on two cores.
      - run: make test-race test-xla test-leaks test-nocgo test-tokenizers
      # The real weights have a workflow of their own.
      - run: make parity-shapes ARGS='-every 12'

  emulated:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: sudo apt-get update && sudo apt-get install -y qemu-user
      - run: make test-arm test-metal check-macos

  cuda:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      matrix:
        # Each card's plugin takes gigabytes of the runner's disk.
        card: [a100, h100]
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: make check-cuda-graphs ARGS='-cards ${{ matrix.card }}'

  metal:
    # Hosted Macs have a virtual GPU. The variable MACOS_RUNNER can name a real one.
    runs-on: ${{ vars.MACOS_RUNNER || 'macos-latest' }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: brew install mlx
      - run: make build
      - run: bin/gavel doctor --device cpu
      - run: bin/gavel doctor --device metal

  deployment:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: sudo apt-get update && sudo apt-get install -y nginx qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross
      - run: make build check-archives test-windows
      - run: scripts/checks/nginx.sh bin/gavel
      - run: docker build -f scripts/deploy/Dockerfile -t gavel:cpu .
      - run: docker run --rm --read-only --tmpfs /tmp gavel:cpu doctor --device cpu
