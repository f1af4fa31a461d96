name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        node: [20, 26]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: ${{ runner.temp }}/micromamba/micromamba
          init-shell: none
      - name: Allow the user namespaces that Codex's sandbox needs
        run: sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      # .ci/run needs Debian and root, and the runner is Ubuntu. It starts an engine of its own, which needs
      # the privileges, the host's cgroups, and a volume for its layers. The copy makes the checkout root's.
      - name: Run every check, with no skips
        env:
          IMAGE: node:${{ matrix.node }}-bookworm
        run: |
          docker run --rm --init --privileged --cgroupns=host --volume /var/tmp \
            --volume "$RUNNER_TEMP/micromamba/micromamba:/usr/local/bin/micromamba:ro" \
            --volume "$PWD:/checkout:ro" \
            "$IMAGE" sh -c 'cp -R /checkout /srv/codex-devpod && exec /srv/codex-devpod/.ci/run'

  macos:
    runs-on: macos-15
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        node: [20, 26]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: ${{ matrix.node }}
      - run: brew install fish shellcheck tmux
      - run: npm run lint
      # This runner has no Docker or BusyBox. Without CI, a test that needs one is skipped instead of failing.
      - name: Run the suites that need no Linux
        if: ${{ !cancelled() }}
        run: >-
          env -u CI npm test --
          tests/docs.test.ts tests/cli/ tests/system/ tests/harness/ tests/bridge/ tests/mcp/
          tests/settings/ tests/http/ tests/store/ tests/codex/ tests/conversations/ tests/access/ tests/doctor/
          tests/runs/ tests/triggers/ tests/monitor/ tests/gateway/ tests/service/
          tests/providers/fixture-format.test.ts tests/e2e/parity-policy.test.ts
          --exclude tests/system/processes.test.ts
          --exclude 'tests/mcp/{files,workspace-files,people,research,stdio}.test.ts'
