name: macOS

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: macos-${{ github.ref }}
  cancel-in-progress: true

jobs:
  drafts:
    runs-on: macos-latest
    timeout-minutes: 45
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo build --locked --bins --examples --tests
      # Cargo also passes when no test matches.
      - run: |
          cargo test --locked --test it drafts:: | tee "$RUNNER_TEMP/tests.log"
          grep -q '^test result: ok\. [1-9]' "$RUNNER_TEMP/tests.log"
        shell: bash
      - name: Show what Seatbelt denied
        if: failure()
        run: sudo log show --last 30m --style compact --predicate 'sender == "Sandbox"' | tail -n 500
