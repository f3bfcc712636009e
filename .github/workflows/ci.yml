name: ci

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    steps:
      - uses: actions/checkout@v4
      # Debian 12 has Node.js 18, which is too old for the browser test.
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: .ci/run
