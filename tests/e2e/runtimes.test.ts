import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { shareCompressedCodex } from '../support/caches.ts';
import { devpodWorkspace } from '../support/devpod.ts';
import { describeWithDocker, docker, IMAGES } from '../support/docker.ts';
import { makeHost, ROOT } from '../support/host.ts';
import { imageWithCodex } from '../support/provision.ts';
import { sshWorkspace } from '../support/ssh.ts';
import { addFile, containerWorkspace, devcontainerProject, fixture, FULL_ACCESS, turn } from '../support/turns.ts';

const WORK = [
  addFile('made.txt', 'by a patch'),
  { run: 'echo "$(id -un) $PWD $(cat made.txt) $(rg -l "by a patch")"' },
];

describeWithDocker('a turn of the real Codex', () => {
  it.each([
    ['debian', []],
    ['busybox', ['--model', 'gpt-5.5']],
  ])('starts an empty %s devcontainer, installs Codex, patches and runs', async (image, model) => {
    const host = makeHost();
    shareCompressedCodex(host.env);
    const { folder, directory, container } = await devcontainerProject(host, { image: IMAGES[image] });
    const first = await turn(host, [...FULL_ACCESS, ...model], WORK, { cwd: `${folder}/.devcontainer` });
    expect(first.answer).toBe(`dev ${directory} by a patch made.txt`);
    expect(readFileSync(`${folder}/made.txt`, 'utf8')).toBe('by a patch\n');
    expect(first.stderr).toContain('Installing Codex');

    const second = await host.cli([...FULL_ACCESS, '--fixture', `${ROOT}/fixtures/hello.json`, 'exec', 'hi'], {
      cwd: folder,
    });
    expect(second.stdout).toBe(`Hello from dev in ${directory}\n`);
    expect(second.stderr).not.toMatch(/Installing|Starting/);
    await expect.poll(() => docker('top', container())).not.toContain('codex');
  });

  it('works over OpenSSH', async () => {
    const host = makeHost();
    const { workspace, directory } = sshWorkspace(host, { image: await imageWithCodex(IMAGES.debian) });
    expect((await turn(host, [workspace, ...FULL_ACCESS], WORK)).answer).toBe(`dev ${directory} by a patch made.txt`);
  });

  it('works over DevPod, on one connection that forwards nothing', async () => {
    const host = makeHost({ MADE_UP_SECRET: 'walrus-41' });
    const pod = devpodWorkspace(host, { image: await imageWithCodex(IMAGES.debian) });
    docker('exec', pod.container, 'chmod', '777', pod.directory);
    const { answer } = await turn(host, FULL_ACCESS, WORK, { cwd: pod.project });
    expect(answer).toBe(`dev ${pod.directory} by a patch made.txt`);
    const connections = pod.calls().filter(({ args }) => args.includes('ssh'));
    expect(connections).toHaveLength(1);
    expect(connections[0].args).toEqual(expect.arrayContaining(['--start-services=false', '--agent-forwarding=false']));
    expect(JSON.stringify(pod.calls())).not.toContain('walrus-41');
  });

  it('finds tools that only .bashrc, .profile or remoteEnv put on PATH, past a banner', async () => {
    const host = makeHost();
    const setUp = `for tool in rc profile remote; do
      mkdir ~/$tool; echo "echo $tool" >~/$tool/from-$tool; chmod +x ~/$tool/*
    done
    echo 'PATH=~/rc:$PATH; echo Welcome; read -r answer' >>~/.bashrc; echo 'PATH=~/profile:$PATH' >>~/.profile`;
    const remoteEnv = { PATH: '${containerEnv:PATH}:/home/dev/remote', QUOTED: `it's "$HOME"\nand more` };
    const { folder } = await devcontainerProject(host, { postCreateCommand: setUp, remoteEnv });
    const { answer } = await turn(
      host,
      [folder, ...FULL_ACCESS],
      [{ run: 'from-rc; from-profile; from-remote; echo "$QUOTED"' }],
    );
    expect(answer).toBe(`rc\nprofile\nremote\n${remoteEnv.QUOTED}`);
  });

  it('goes on, with a warning, past a start-up file that never ends', async () => {
    const host = makeHost();
    const { args, sh } = await containerWorkspace();
    sh(`echo 'while :; do sleep 1; done' >>~/.profile`);
    const { answer, stderr } = await turn(host, args, [{ run: 'echo alive' }]);
    expect(answer).toBe('alive');
    expect(stderr).toContain('start-up files of /bin/bash');
  });

  it('replaces a Codex that was damaged in the workspace', async () => {
    const host = makeHost();
    const { args, sh } = await containerWorkspace();
    shareCompressedCodex(host.env);
    sh('cd ~/.cache/codex-devpod.*/versions/*/bin && rm codex && echo "exit 9" >codex && chmod +x codex');
    expect((await turn(host, args, [{ run: 'echo mended' }])).answer).toBe('mended');
  });

  it('names a directory that the workspace lacks', async () => {
    const host = makeHost();
    const { args } = await containerWorkspace();
    const { status, stderr } = await host.cli([
      ...args,
      '--workdir',
      '/no where',
      ...fixture(host, [{ say: '' }]),
      'exec',
      'go',
    ]);
    expect(status).toBe(1);
    expect(stderr).toMatch(/no directory \/no where.*\n.*--workdir/);
  });

  it('tells a signed-out user so before any container is made', async () => {
    const host = makeHost();
    const { folder, container } = await devcontainerProject(host);
    const { status, stderr } = await host.cli(['exec', 'go'], { cwd: folder });
    expect([status, container()]).toEqual([1, '']);
    expect(stderr).toMatch(/not signed in.*\n.*codex-devpod login/);
  });
});
