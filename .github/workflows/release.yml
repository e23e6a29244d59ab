# A tag such as v1.2.3 makes a GitHub release. A run by hand builds and checks the same files, and releases nothing.
# Nothing here uploads to PyPI or crates.io. docs/building.md has the steps, and says what has never been run.
name: Release

on:
  push:
    tags: ["v[0-9]*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  source:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: pip install --requirement .ci/wheel-requirements.txt
      - name: Check that the tag is the version, as cargo-binstall expects
        if: github.event_name == 'push'
        run: |
          version=$(cargo metadata --no-deps --format-version 1 | jq -r '.packages[0].version')
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "The tag is $GITHUB_REF_NAME, but Cargo.toml has version $version." >&2
            exit 1
          fi
      - name: Name this repository in the crate, so that cargo-binstall finds its releases
        run: |
          sed -i -e '/^repository = /d' -e "/^\[package\]$/a repository = \"$GITHUB_SERVER_URL/$GITHUB_REPOSITORY\"" Cargo.toml
      - run: cargo package --locked --allow-dirty
      - run: maturin sdist --out target/dist
      - run: cp target/package/*.crate target/dist
      - uses: actions/upload-artifact@v4
        with:
          name: source
          path: target/dist
          if-no-files-found: error

  full:
    strategy:
      fail-fast: false
      matrix:
        # Each runner has its target's architecture, so that it can run what it built. zig links against an old glibc.
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04, zig: true }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm, zig: true }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      SUFFIX: ${{ matrix.suffix }}
    steps:
      - name: Keep the line ends of scripts and tapes on Windows
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: pip install --requirement .ci/wheel-requirements.txt
      - if: matrix.zig
        run: pip install --constraint .ci/cross-requirements.txt ziglang
      - run: maturin build --release --target "$TARGET" --out target/dist ${{ matrix.zig && '--zig --compatibility manylinux2014' || '' }}
      - run: python .ci/check_wheel.py target/dist/*.whl
      - name: Archive the programs that the wheel has
        run: .ci/archive "acpscope-full-$TARGET" "target/$TARGET/release"/{acpscope,acpscope-debugger}"$SUFFIX"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: target/dist
          if-no-files-found: error

  static:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component rust-src
      - run: make static-archives
      - uses: actions/upload-artifact@v4
        with:
          name: static
          path: target/dist
          if-no-files-found: error

  release:
    if: github.event_name == 'push'
    needs: [source, full, static]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: sha256sum acpscope-* >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes acpscope-* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
