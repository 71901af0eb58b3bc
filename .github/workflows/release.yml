name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-latest, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.os }}
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
        shell: bash
      # The tests that need no sandbox and no other program.
      - run: cargo test --locked --lib
      - if: runner.os != 'Windows'
        run: "cargo test --locked --test it -- cli:: conformance:: editing:: review::"
      - if: runner.os != 'Linux'
        run: scripts/release
        shell: bash
      # Zig links against an older glibc than the runner's, and brings musl.
      - if: runner.os == 'Linux'
        run: |
          python3 -m venv "$RUNNER_TEMP/zig"
          "$RUNNER_TEMP/zig/bin/pip" install cargo-zigbuild==0.24.0 ziglang==0.15.2
          echo "$RUNNER_TEMP/zig/bin" >>"$GITHUB_PATH"
      - name: Build for glibc 2.28 and later
        if: runner.os == 'Linux'
        run: |
          target=$(uname -m)-unknown-linux-gnu
          cargo zigbuild --profile dist --locked --target "$target.2.28"
          needed=$(objdump -T "target/$target/dist/og" | grep -oE 'GLIBC_[0-9.]+' | sort -V | tail -n 1)
          echo "The binary needs $needed."
          printf '%s\n' "$needed" GLIBC_2.28 | sort -V --check
          OG_BIN=target/$target/dist/og scripts/release
        shell: bash
      - name: Build for musl
        if: runner.os == 'Linux'
        run: |
          target=$(uname -m)-unknown-linux-musl
          rustup target add "$target"
          cargo zigbuild --profile dist --locked --target "$target"
          OG_BIN=target/$target/dist/og OG_TARGET=$target scripts/release
        shell: bash
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: |
            dist/*.tar.gz
            ${{ matrix.os == 'ubuntu-24.04' && 'dist/og.vsix' || '' }}
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: |
          address=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME
          sed "/^release=/s|:-|:-$address|" scripts/install >install.sh
          sha256sum -- *.tar.gz og.vsix >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes -- *.tar.gz og.vsix install.sh SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
