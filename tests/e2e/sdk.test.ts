import { chmodSync, readFileSync } from 'node:fs';
import { Codex } from '@openai/codex-sdk';
import { expect, it } from 'vitest';
import { describeWithDocker, docker } from '../support/docker.ts';
import { CLI, makeHost } from '../support/host.ts';
import { call, say } from '../support/ollama.ts';
import { eventsOf } from '../support/response-events.ts';
import { serveStandIn } from '../support/stand-in.ts';
import { addFile, containerWorkspace, devcontainerProject, fixture, turn } from '../support/turns.ts';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';
const KEY = 'made-up-key-of-the-script';
const SCHEMA = { type: 'object', properties: { a: { type: 'number' } }, required: ['a'] };

/** Stands in for OpenAI's API, so that the SDK's own `baseUrl` and `apiKey` are what reach it. */
async function serveOpenAi(items) {
  const { url, requests } = await serveStandIn(({ method, path }) => {
    // This status has Codex give up WebSockets at once.
    if (method !== 'POST' || path !== '/responses') return { status: 426, body: '' };
    const events = eventsOf([items.shift()]).map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    return { headers: { 'content-type': 'text/event-stream' }, body: events.join('') };
  });
  return { url, latest: () => requests.findLast(({ path, method }) => method === 'POST' && path === '/responses') };
}

describeWithDocker("OpenAI's SDK", () => {
  it('streams, resumes and sends a schema and an image, in one warm session that keeps its key on the host', async () => {
    const host = makeHost();
    const { folder, directory, container } = await devcontainerProject(host);
    const image = host.write({ 'dot.png': Buffer.from(PIXEL, 'base64'), 'my app/src/a': '', 'my app/docs/a': '' });
    const login = host.write({ 'home/.codex/auth.json': { OPENAI_API_KEY: 'made-up-stored-login' } });
    chmodSync(`${folder}/src`, 0o777);
    const where = call('exec_command', { cmd: 'echo "$(id -un) in $PWD"' });
    const api = await serveOpenAi([
      where,
      say('the walrus'),
      say('{"a":1}'),
      call('exec_command', { cmd: `apply_patch <<'END'\n${addFile('new.txt', 'made').patch.join('\n')}\nEND` }),
      say('again'),
    ]);
    const config = { features: { plugins: false }, model_reasoning_summary: 'none' };
    const codex = new Codex({ codexPathOverride: CLI, env: host.env, baseUrl: api.url, apiKey: KEY, config });
    const options = {
      model: 'coder',
      workingDirectory: `${folder}/src`,
      additionalDirectories: [`${folder}/docs`],
      sandboxMode: 'workspace-write',
      approvalPolicy: 'on-request',
      skipGitRepoCheck: true,
      threadSource: 'user',
    };
    const thread = codex.startThread(options);
    const events = [];
    for await (const event of (await thread.runStreamed('Where are you?')).events) events.push(event);
    expect(events.map(({ type }) => type).join(' ')).toMatch(/^thread.started .*item.started .*turn.completed$/);
    expect(events.map(({ item }) => item?.aggregated_output)).toContain(`dev in ${directory}/src\n`);
    expect(api.latest().headers.authorization).toBe(`Bearer ${KEY}`);
    expect(JSON.stringify(api.latest().json.input)).toContain(`${directory}/docs`);
    // Docker keeps Codex's sandbox from starting, so the gate has taken its place.
    expect(docker('inspect', '--format', '{{json .NetworkSettings.Networks}}', container())).not.toContain('"bridge"');

    const inContainer = (script) => docker('exec', '--user', 'dev', container(), 'sh', '-c', script);
    const execServers = () => inContainer('grep -la "[e]xec-server" /proc/[0-9]*/cmdline');
    const input = [
      { type: 'text', text: 'Look' },
      { type: 'local_image', path: image },
    ];
    const second = await codex.resumeThread(thread.id, options).run(input, { outputSchema: SCHEMA });
    expect(second.finalResponse).toBe('{"a":1}');
    expect(api.latest().json.text.format.schema).toEqual(SCHEMA);
    expect(JSON.stringify(api.latest().json.input)).toMatch(/the walrus.*data:image\/png;base64,/);

    const before = execServers();
    const { items } = await thread.run('More', { outputSchema: SCHEMA });
    const [change] = items.find(({ type }) => type === 'file_change').changes;
    expect([change.path, readFileSync(change.path, 'utf8')]).toEqual([`${folder}/src/new.txt`, 'made\n']);
    expect(execServers()).toBe(before);
    expect(inContainer('cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null; true')).not.toContain(KEY);
    expect(readFileSync(login, 'utf8')).toContain('made-up-stored-login');
  });
});

describeWithDocker('exec and review', () => {
  it("take Codex's words, a time limit and the workspace's branches", async () => {
    const host = makeHost();
    const { args, sh, directory } = await containerWorkspace();
    const commit = 'git -c user.name=T -c user.email=t@example.com commit --quiet --allow-empty --message';
    const base = sh(`git init -qb main && ${commit} A && git rev-parse HEAD && git switch -qc topic && ${commit} B`);
    const cli = (steps, ...words) => host.cli([...args, ...fixture(host, steps), ...words]);

    const { id } = await turn(host, args, [{ say: 'ok' }]);
    const slow = [{ run: 'touch begun; sleep 600' }];
    const late = await cli(slow, 'exec', '--json', '--timeout', '8s', 'resume', '--last', 'Wait');
    expect(late).toMatchObject({ status: 1, stderr: expect.stringContaining('did not end within 8s') });
    const events = late.stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect([events[0].thread_id, events.at(-1).type]).toEqual([id, 'error']);
    expect(sh('ls; grep -la "[s]leep.600" /proc/[0-9]*/cmdline; true')).toBe('begun');

    const steps = [{ run: 'pwd' }, { expect: [`git diff ${base}`, 'Mind the locks'], say: 'Fine in {{output}}' }];
    const review = await cli(steps, 'review', '--base', 'main', 'Mind the locks');
    expect(review.stdout, review.stderr).toContain(`Fine in ${directory}`);
    expect(review.status).toBe(0);
    const absent = await cli([{ say: '' }], 'exec', '--', 'review', '--commit', 'absent');
    expect(absent).toMatchObject({ status: 1, stderr: expect.stringContaining('no commit absent') });
  });
});
