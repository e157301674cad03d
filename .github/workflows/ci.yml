name: CI

on:
  push:
    branches: [main]
  pull_request:
  merge_group:

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: Test
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: ${{ matrix.python }}
      - name: Lint, test and build
        if: runner.os == 'Linux'
        run: bash .ci/run
      - name: Test
        if: runner.os != 'Linux'
        shell: bash
        run: python -m pip install -e ".[test]" && python -m pytest -n auto

  action:
    name: The action, on itself
    runs-on: ${{ matrix.os }}
    timeout-minutes: 10
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: A harmless change
        uses: ./
        with:
          baseline: tests/data/core/gain.base.jsonl
          candidate: tests/data/core/gain.cand.jsonl
          comment: never
          comment-id: harmless ${{ matrix.os }}
      - name: A regression
        id: regression
        continue-on-error: true
        uses: ./
        with:
          baseline: tests/data/core/broke.base.jsonl
          candidate: tests/data/core/broke.cand.jsonl
          comment: never
          comment-id: regression ${{ matrix.os }}
      - name: The regression failed its step
        shell: bash
        env:
          FOUND: ${{ steps.regression.outputs.verdict }} ${{ steps.regression.outcome }}
        run: test "$FOUND" = "fail failure"
