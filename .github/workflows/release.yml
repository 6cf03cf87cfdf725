# Tests and packages toolyard on all three systems. A tag such as v1.2.3 also publishes it.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 24 }
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: grep -qxF "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - name: Let the tests of real commands use namespaces
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile default
      - run: .ci/run

  package:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, windows-2025, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 24 }
      - uses: actions/setup-python@v6
        with: { python-version: "3.13" }
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo test --locked --package toolyard-files
      - run: python packages/build
      - run: tests/platforms/run packages
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/packages/*

  publish:
    if: github.ref_type == 'tag'
    needs: [test, package]
    runs-on: ubuntu-24.04
    # PyPI, npm and crates.io each trust this workflow and environment, so there is no token to keep.
    environment: release
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 24, registry-url: "https://registry.npmjs.org" }
      - uses: actions/download-artifact@v5
        with: { path: target/packages, merge-multiple: true }
      - run: packages/build --index
      - name: GitHub
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes target/packages/*
        env:
          GH_TOKEN: ${{ github.token }}
      - run: mkdir dist && cp target/packages/*.whl dist
      - name: PyPI
        uses: pypa/gh-action-pypi-publish@release/v1
      - name: npm, with the launcher last
        run: |
          for package in ./target/packages/toolyard-[a-z]*.tgz ./target/packages/toolyard-[0-9]*.tgz; do
            npm publish "$package"
          done
      - id: crates
        uses: rust-lang/crates-io-auth-action@v1
      - name: crates.io, with the repository in which cargo-binstall looks
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          sed -i "/^\[package\]$/a repository = \"$GITHUB_SERVER_URL/$GITHUB_REPOSITORY\"" host/Cargo.toml
          cargo publish --workspace --locked --allow-dirty --no-verify
        env:
          CARGO_REGISTRY_TOKEN: ${{ steps.crates.outputs.token }}
      - name: The MCP registry
        run: |
          gh release download --repo modelcontextprotocol/registry --pattern mcp-publisher_linux_amd64.tar.gz
          tar -xzf mcp-publisher_linux_amd64.tar.gz mcp-publisher
          ./mcp-publisher login github-oidc
          ./mcp-publisher publish target/packages/server.json
        env:
          GH_TOKEN: ${{ github.token }}
