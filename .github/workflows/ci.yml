name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    container:
      image: debian:12
      # Tests wait for processes to be gone, so someone must reap them.
      options: --init
    timeout-minutes: 40
    steps:
      - run: |
          apt-get update
          apt-get install --yes --no-install-recommends g++ git maven npm openjdk-17-jdk-headless procps python3-venv
      - uses: actions/checkout@v4
      - run: .ci/run
