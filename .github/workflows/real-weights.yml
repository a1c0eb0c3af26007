name: Real weights

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

env:
  GOEXPERIMENT: simd

jobs:
  parity:
    runs-on: ubuntu-24.04
    timeout-minutes: 300
    defaults:
      run:
        shell: bash # Naming it turns on pipefail.
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Make room for PyTorch and the checkpoints
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - run: make python build
      - run: bin/gavel plugin install cpu
      # The tests skip a model that the Hub refuses; this job must fail instead.
      - run: bin/gavel pull laya laya-multilingual laya-typed kev-0.8b
        env:
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
      - run: make parity | tee parity.log
        env:
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
      - name: Require that the real weights ran
        run: |
          grep -e '--- PASS: TestRealLaya ' parity.log
          grep -e '--- PASS: TestRealKev ' parity.log
          if grep -e '--- SKIP: TestReal' parity.log; then exit 1; fi
