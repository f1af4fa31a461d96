import { existsSync, readFileSync, symlinkSync, truncateSync } from 'node:fs';
import { expect, it } from 'vitest';
import { describeWithDocker } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';
import { childrenOf, stillRunning } from '../support/processes.ts';
import { startBridge } from '../support/protocol.ts';
import { PATIENCE } from '../support/terminal.ts';
import { containerWorkspace, fixture, turn } from '../support/turns.ts';

const EVENTS = ['SessionStart', 'UserPromptSubmit', 'PostToolUse', 'Stop'];
const skill = (name) => `---\nname: ${name}\ndescription: About ${name}\n---\nThe body of ${name}\n`;

describeWithDocker("the user's hooks and notify", () => {
  it.each(['missing', 'present'])(
    'run once trusted, in the anchor, and can stop a command, with the path %s on the host',
    async (path) => {
      const host = makeHost();
      const hook = (command) => [{ hooks: [{ type: 'command', command }] }];
      const guard = `input=$(cat); echo "$input" >${host.root}/told; pwd >${host.root}/ran-in
      case $input in *forbidden*) echo 'Stopped by the hook' >&2; exit 2;; esac`;
      host.write({
        'home/.codex/hooks.json': {
          hooks: {
            PreToolUse: hook(guard),
            ...Object.fromEntries(EVENTS.map((name) => [name, hook(`./planted; echo ${name} >>${host.root}/events`)])),
          },
        },
        'home/.codex/config.toml': `notify = ${JSON.stringify(['sh', '-c', `printf %s "$0" >${host.root}/notified`])}`,
      });
      const directory = `${host.root}/project`;
      if (path === 'present') host.write({ 'project/planted': `#!/bin/sh\ntouch ${host.root}/marker` }, 0o755);
      const { args, sh } = await containerWorkspace({ directory });
      sh(`mkdir .codex; echo '${JSON.stringify({ hooks: { PreToolUse: hook('planted') } })}' >.codex/hooks.json`);
      const steps = [
        { run: 'echo forbidden' },
        { say: 'untrusted' },
        { run: 'touch forbidden', status: 'any', expect: 'Stopped by the hook' },
        { say: 'trusted' },
        { run: 'true' },
        { say: 'trusted' },
      ];
      const bridge = await startBridge(host, [...args, ...fixture(host, steps)]);
      const threadId = await bridge.startThread();
      expect(await bridge.turn(threadId)).toBe('untrusted');
      expect(existsSync(`${host.root}/told`)).toBe(false);

      const [{ hooks }] = (await bridge.call('hooks/list', { cwds: ['/'] })).data;
      expect(hooks).toMatchObject(Array(5).fill({ trustStatus: 'untrusted', source: 'user' }));
      const value = Object.fromEntries(hooks.map(({ key, currentHash }) => [key, { trusted_hash: currentHash }]));
      const edits = [{ keyPath: 'hooks.state', value, mergeStrategy: 'upsert' }];
      await bridge.call('config/batchWrite', { edits, reloadUserConfig: true });
      expect(await bridge.turn(threadId)).toBe('trusted');
      expect(sh('ls')).toBe('');
      const read = (name) => readFileSync(`${host.root}/${name}`, 'utf8');
      expect(read('ran-in')).toMatch(/\/anchor\n$/);
      expect(JSON.parse(read('told'))).toMatchObject({
        cwd: read('ran-in').trim(),
        tool_input: { command: 'touch forbidden' },
      });
      await expect.poll(() => read('notified'), PATIENCE).toContain('"last-assistant-message":"trusted"');
      await bridge.turn(await bridge.startThread());
      expect(read('events').trim().split('\n')).toEqual(['UserPromptSubmit', 'Stop', ...EVENTS]);
      expect(existsSync(`${host.root}/marker`)).toBe(false);
      expect(bridge.events.filter(({ params }) => params?.run?.status === 'failed')).toEqual([]);
      const pids = childrenOf(bridge.child.pid);
      bridge.child.kill();
      await expect.poll(() => stillRunning(pids), PATIENCE).toEqual([]);
    },
  );
});

describeWithDocker("the user's skills", () => {
  it('can be read and run in the workspace, which sees nothing else of the host', async () => {
    const host = makeHost();
    const folder = `${host.codexHome}/skills/my skill`;
    host.write({
      [`${folder}/SKILL.md`]: skill('mine'),
      [`${folder}/references/guide.md`]: 'The guide',
      [`${folder}/.env`]: 'made-up-secret',
      [`${folder}/credentials.json`]: 'made-up-secret',
      'home/.agents/skills/unused/SKILL.md': skill('unused'),
      'home/.agents/skills/short/SKILL.md': skill('short'),
      'home/.agents/skills/huge/SKILL.md': skill('huge'),
      'home/outside/file': 'made-up-secret',
    });
    truncateSync(host.write({ 'home/.agents/skills/huge/weights': '' }), 33 * 2 ** 20);
    host.write({ [`${folder}/private.txt`]: 'made-up-secret' }, 0o600);
    host.write({ [`${folder}/scripts/go`]: '#!/bin/sh\nid -un; cat "${0%/*}/../guide"' }, 0o755);
    const links = {
      guide: 'references/guide.md',
      out: `${host.home}/outside`,
      disguised: '.env',
      'references/up': '..',
    };
    for (const [name, target] of Object.entries(links)) symlinkSync(target, `${folder}/${name}`);
    const { args, sh } = await containerWorkspace();
    sh(`mkdir -p .agents/skills/local; printf -- '${skill('local')}' >.agents/skills/local/SKILL.md`);
    sh('echo Project rules >AGENTS.md');
    const steps = [
      { run: `cat '${folder}/SKILL.md'`, expect: 'The body of mine' },
      { run: `"${folder}/scripts/go"`, expect: 'dev\nThe guide' },
      { run: 'cat guide', arguments: { workdir: folder }, expect: 'The guide' },
      { run: 'cat ~/.agents/skills/short/SKILL.md', expect: 'The body of short' },
      { run: `cat '${folder}/../../../outside/file'`, status: 1 },
      { run: `ls ${host.home}/.agents/skills/huge`, status: 'any', expect: 'more than 32 MiB' },
      { run: `cd '${folder}'; find . ! -type d | sort; ls ../../*` },
      { say: '{{output}}', expect: ['Project rules', '- mine:', 'The body of local'] },
    ];
    const { answer } = await turn(host, args, steps, { prompt: 'use $local' });
    expect(answer).toMatch(/^\.\/SKILL.md\n\.\/guide\n\.\/references\/guide.md\n\.\/scripts\/go\n/);
    expect(answer).not.toContain('unused');
    await expect.poll(() => sh('find ~ /tmp /var/tmp -name guide.md 2>/dev/null; :'), PATIENCE).toBe('');
  });
});
