name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  VERSION: ${{ github.ref_name }}

jobs:
  test:
    uses: ./.github/workflows/test.yml

  linux-and-windows:
    runs-on: ubuntu-24.04
    # An older C library than the runner's, so that the binaries run on more systems.
    container: golang:1.27.3-bookworm
    steps:
      - uses: actions/checkout@v6
      - run: apt-get update && apt-get install -y gcc-aarch64-linux-gnu libc6-dev-arm64-cross
      - run: make dist TARGETS="linux/amd64 linux/arm64 windows/amd64"
      - run: ls dist/*-linux-amd64-cpu-xla-cuda.tar.gz dist/*-linux-arm64-cpu-xla.tar.gz dist/*-windows-amd64-cpu.zip
      - uses: actions/upload-artifact@v4
        with:
          name: linux-and-windows
          path: dist

  macos:
    runs-on: macos-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: brew install mlx
      - run: scripts/checks/release.sh
      - run: make dist TARGETS=darwin/arm64
      - run: ls dist/*-darwin-arm64-cpu-metal.tar.gz
      - uses: actions/upload-artifact@v4
        with:
          name: macos
          path: dist

  publish:
    needs: [test, linux-and-windows, macos]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
      - name: Gather the archives and their checksums
        run: |
          mv ./*/*.tar.gz ./*/*.zip .
          cat ./*/SHA256SUMS >SHA256SUMS
          sha256sum --check SHA256SUMS
      - run: gh release create "$VERSION" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes ./*.tar.gz ./*.zip SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
