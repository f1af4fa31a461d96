import { expect, it } from 'vitest';
import { describeWithDocker, docker, IMAGES } from '../support/docker.ts';
import { holdShell, RUNTIMES } from '../support/forwarding.ts';
import { CLI, makeHost } from '../support/host.ts';
import { canRunPodman } from '../support/podman.ts';
import { childrenOf, stillRunning } from '../support/processes.ts';
import { openTerminal, PATIENCE } from '../support/terminal.ts';
import { devcontainerProject } from '../support/turns.ts';

const LEFTOVERS = `ls -d /tmp/codex-devpod* 2>/dev/null; cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\\0' ' ' | grep -o 'sleep 60[1]\\|read -r scrip[t]'; true`;
const ALL = ['docker', 'ssh', 'devpod', 'local', ...(canRunPodman || process.env.CI ? ['podman'] : [])];

describeWithDocker('shell', () => {
  it.each(ALL)('has clean pipes, an exit status and a real terminal on %s', async (runtime) => {
    const host = makeHost();
    const { select, sh } = await RUNTIMES[runtime](host);
    if (runtime === 'ssh') await sh('sed -i "1i echo Welcome" /home/dev/.bashrc');
    const bytes = host.write({ bytes: Buffer.from(Array.from({ length: 1e6 }, (_, index) => index % 256)) });
    const command = [CLI, ...select, 'shell', '--', 'sh', '-c', 'cat; echo "$1" >&2; exit 7', 'sh', `it's $HOME`];
    const piped = await host.run('sh', ['-c', `{ "$@" <bytes; echo $? >&2; } | cmp - ${bytes}`, 'sh', ...command]);
    expect(piped).toMatchObject({ status: 0, stderr: "it's $HOME\n7\n" });

    const terminal = openTerminal(host);
    terminal.enter(`TERM=vt220 codex-devpod ${select.join(' ')} shell`);
    await terminal.waitFor(/^(?!.*codex-devpod ).*[$#]$/s);
    terminal.type('PS1="in> "; echo "$TERM $(stty size)"\n');
    await terminal.waitFor('vt220 60 220');
    terminal.tmux('resize-window', '-x', '150', '-y', '40');
    terminal.type('until [ "$(stty size)" = "40 150" ]; do sleep 0.1; done; sh -c "echo size\\$0; exec sleep 601" d\n');
    await terminal.waitFor('sized');
    terminal.press('C-z');
    await terminal.waitFor('Stopped');
    terminal.type('clear; fg\n');
    await terminal.waitFor(/^(?!.*Stopped).*sleep 601/s);
    terminal.press('C-c');
    await terminal.waitFor(/in>$/);
    terminal.type('exit 9\n');
    await terminal.waitFor(/\[9\] \$$/);
    if (sh) await expect.poll(() => sh(LEFTOVERS), PATIENCE).toBe('');
  });

  it.each([
    ['busybox', 'SIGINT'],
    ['ssh', 'SIGKILL'],
  ])('leaves nothing on %s after %s', async (runtime, signal) => {
    const host = makeHost();
    const { select, sh } = RUNTIMES[runtime](host);
    const { child } = await holdShell(host, select, 'trap "" HUP; sleep 601 &');
    expect(sh(LEFTOVERS)).toMatch(/codex-devpod.*sleep 601/s);
    child.kill(signal);
    await expect.poll(() => sh(LEFTOVERS), PATIENCE).toBe('');
  });

  it.each(['docker', 'local'])('ends the shell and gives the terminal back after SIGTERM on %s', async (runtime) => {
    const host = makeHost();
    const { select, sh } = RUNTIMES[runtime](host);
    const terminal = openTerminal(host);
    terminal.start(...select, 'shell');
    await terminal.waitFor(/^(?!.*codex-devpod ).*[$#]$/s);
    terminal.type('sh -c "echo start\\$0; exec sleep 601" ed\n');
    await terminal.waitFor('started');
    const family = childrenOf(Number(terminal.tmux('display', '-p', '#{pane_pid}')));
    process.kill(family[0], 'SIGTERM');
    await terminal.waitFor(/\[143\] \$$/);
    await expect.poll(() => stillRunning(family), PATIENCE).toEqual([]);
    if (sh) expect(sh(LEFTOVERS)).toBe('');
    terminal.enter('stty -a');
    await terminal.waitFor(/^opost.*^isig icanon/ms);
  });

  it('clears what a killed container kept, and names a user that it lacks', async () => {
    const host = makeHost();
    const { select, container, sh } = RUNTIMES.busybox();
    const { done } = await holdShell(host, select);
    docker('restart', '--time', '0', container);
    expect((await done).status).not.toBe(0);
    const stale = sh('ls /tmp');
    await holdShell(host, select);
    const live = sh('ls /tmp');
    await host.cli([...select, 'shell', '--', 'true']);
    expect(live).not.toContain(stale);
    expect(sh('ls /tmp')).toBe(live);
    const { stderr } = await host.cli([...select, '--user', 'nobody-here', 'shell']);
    expect(stderr).toMatch(/^[^\n]*nobody-here.*\n.*--user.*\n$/);
  });

  it("has the devcontainer's user, directory and environment, with no login and no Codex", async () => {
    const host = makeHost();
    const { folder, directory } = await devcontainerProject(host, {
      image: IMAGES.debian,
      runArgs: ['--network=none'],
      remoteEnv: { GREETING: 'a "b"\nc', session: '/home/dev' },
      postCreateCommand: 'echo "export PROBED=yes" >>~/.profile',
    });
    const script = 'echo "$(id -un) $PWD $PROBED $GREETING"; ls -A ~';
    const { stdout, stderr } = await host.cli(['shell', '--', 'sh', '-c', script], { cwd: folder });
    expect(stdout).toContain(`dev ${directory} yes a "b"\nc\n`);
    expect(stdout).not.toContain('.cache');
    expect(stderr).toContain('"session" is left out');
    expect((await host.cli([folder, 'shell'], { input: 'ls -d ~/.profile' })).stdout).toBe('/home/dev/.profile\n');
    expect((await host.cli([folder, 'shell', '--', 'no-such-program'])).status).toBe(127);
    expect((await host.run('sh', ['-c', `${CLI} shell -- yes | head -n 1`], { cwd: folder })).stdout).toBe('y\n');
    expect(await host.cli([folder, 'shell', '--', 'sh', '-c', 'kill -9 $$'])).toMatchObject({
      status: 137,
      stderr: expect.not.stringContaining('Killed'),
    });
    expect((await host.cli([folder, '--workdir', '/none', 'shell'])).stderr).toContain('no directory /none');
  });
});
