import { expect, it } from 'vitest';
import { describeWithDocker } from '../support/docker.ts';
import { startGateway } from '../support/gateway.ts';
import { makeHost } from '../support/host.ts';
import { PATIENCE } from '../support/terminal.ts';
import { containerWorkspace, fixture, FULL_ACCESS } from '../support/turns.ts';

/** The real Codex, but once there is a file `misbehave`, exec-server adds a malformed message that bears our tag. */
const STAND_IN = String.raw`#!/bin/sh
codex=$(echo /home/dev/.cache/codex-devpod.*/versions/*/bin/codex)
case $* in *stdio*) ;; *) exec "$codex" "$@" ;; esac
"$codex" "$@" | while IFS= read -r line; do
  [ -n "$id" ] || id=$(printf %s "$line" | grep -o '[0-9a-f]*-greeting')
  if rm misbehave 2>/dev/null; then echo '{"id":{"toString":0},"params":{"processId":"'$id'"}}'; fi
  printf '%s\n' "$line"
done
`;

async function workspaceWithStandIn() {
  const { container, sh } = await containerWorkspace();
  sh(`cat >/home/dev/stand-in <<'END'\n${STAND_IN}END\nchmod +x /home/dev/stand-in`);
  return { workspace: `docker:${container}`, sh };
}

describeWithDocker('a gateway with two workspaces', () => {
  it("ends only the run of the one whose exec-server breaks the protocol, and serves that one's next", async () => {
    const host = makeHost();
    const [good, bad] = [await workspaceWithStandIn(), await workspaceWithStandIn()];
    const steps = [{ run: 'touch began; until [ -e go ]; do sleep 0.1; done; echo done', status: 'any' }];
    const gateway = await startGateway(host, [
      ...[good.workspace, bad.workspace, '--user', 'dev', '--workdir', '/home/dev/my project'],
      ...[...FULL_ACCESS, '--remote-codex', '/home/dev/stand-in', ...fixture(host, steps, { repeat: true })],
    ]);
    const complete = ({ workspace }) => gateway.complete({ prompt: 'go', workspace });
    const [spared, struck] = [complete(good), complete(bad)];
    for (const { sh } of [good, bad]) await expect.poll(() => sh('ls'), PATIENCE).toBe('began');

    bad.sh('touch misbehave');
    expect(JSON.stringify((await struck).body)).toContain('broke its protocol');
    for (const { sh } of [good, bad]) sh('touch go');
    expect((await spared).body.content.trim()).toBe('done');
    expect((await complete(bad)).body.content.trim()).toBe('done');
  });
});
