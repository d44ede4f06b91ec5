# Tests Muster on each system, then builds and tries what a release would publish there.
name: Build

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  PYTHON: python

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    steps:
      # The tests compare bytes, so Windows must not change the line ends.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - name: Check everything
        if: runner.os == 'Linux'
        run: .ci/run
      - name: Run the Rust tests
        if: runner.os != 'Linux'
        run: cargo test --locked
      - name: Build the release
        run: .ci/release
      - name: Try the programs and the wheel
        run: .ci/test-release
      - name: Try installing from source
        if: runner.os == 'Linux'
        run: .ci/test-release source
      - uses: actions/upload-artifact@v7
        with:
          name: dist-${{ matrix.system }}
          path: dist/
