name: verify

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  scenarios:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v4
      - name: Check every scenario
        run: >
          cargo run --release -- verify
          --shard ${{ matrix.shard }}/${{ strategy.job-total }}
          --time-limit 5m
          --junit results.xml
          --summary "$GITHUB_STEP_SUMMARY"
      - name: Keep the results and any counterexamples
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: hustings-${{ matrix.shard }}
          path: |
            results.xml
            hustings-traces/
