import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { describeWithDocker } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';
import { say, serveOllama, TOOLS } from '../support/ollama.ts';
import { containerWorkspace, devcontainerProject, fixture, FULL_ACCESS, turn } from '../support/turns.ts';

const LOCAL = ['--runtime', 'local', ...FULL_ACCESS];
const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';

describeWithDocker("Codex's options for exec, with a container", () => {
  it('name no host file through a link that leads out of the project', async () => {
    const host = makeHost();
    const { folder } = await devcontainerProject(host);
    await turn(host, [folder, ...FULL_ACCESS], [{ say: 'ok' }]);
    const file = host.write({ 'private/file': '{}' });
    symlinkSync(`${host.root}/private`, `${folder}/out`);
    symlinkSync(`${host.root}/private/new`, `${folder}/dangling`);
    for (const forCodex of [
      '--image out/file',
      '--output-schema out/file',
      '-o out/file',
      '-o out/new',
      '-o dangling',
    ]) {
      const args = [...FULL_ACCESS, ...fixture(host, [{ say: 'ok' }]), 'exec', 'go', '--', ...forCodex.split(' ')];
      expect((await host.cli(args, { cwd: folder })).status, forCodex).toBe(1);
    }
    expect([readdirSync(`${host.root}/private`), readFileSync(file, 'utf8')]).toEqual([['file'], '{}']);
  });

  it('give the model a schema and an image from the host', async () => {
    const host = makeHost();
    const schema = { type: 'object', properties: { a: { type: 'number' } }, required: ['a'] };
    host.write({ 'my schema.json': `\ufeff${JSON.stringify(schema)}`, 'dot.png': Buffer.from(PIXEL, 'base64') });
    const { args } = await containerWorkspace();
    const models = { coder: [...TOOLS, 'vision'] };
    const { url, requests } = await serveOllama({ models, respond: () => say('{"a":1}') });
    const forCodex = ['--output-schema', 'my schema.json', '--image', 'dot.png', '--thread-source', 'user'];
    const { stdout, stderr } = await host.cli([...args, '--oss-server-url', url, 'exec', 'Look', '--', ...forCodex]);
    expect(stdout, stderr).toBe('{"a":1}\n');
    const { text, input } = requests.at(-1).json;
    expect(text.format.schema).toEqual(schema);
    expect(input.at(-1).content).toEqual(
      expect.arrayContaining([
        expect.objectContaining({ image_url: expect.stringMatching(/^data:image\/png;base64,/) }),
        { type: 'input_text', text: 'Look' },
      ]),
    );
  });
});

describe("Codex's own arguments", () => {
  it('--ephemeral saves nothing, of a new conversation or a continued one', async () => {
    const host = makeHost();
    const saved = async () =>
      (await host.run('find', [host.codexHome, '-name', 'rollout-*.jsonl'])).stdout.match(/.+/g) ?? [];
    const ephemeral = [...LOCAL, '--codex-arg', '--ephemeral'];
    expect((await turn(host, ephemeral, [{ run: 'echo ran' }])).answer).toBe('ran');
    expect(await saved()).toEqual([]);
    expect((await host.cli(['sessions', '--json'])).stdout).toBe('[]\n');

    const { id } = await turn(host, LOCAL, [{ say: 'the walrus' }]);
    const steps = [{ run: 'pwd' }, { expect: 'the walrus', say: 'a secret in {{output}}' }];
    const aside = await turn(host, [...ephemeral, '--session-id', id], steps);
    expect(aside.answer).toBe(`a secret in ${host.root}`);
    expect(aside.stderr).not.toContain('To continue');
    await turn(host, [...LOCAL, '--session-id', id], [{ reject: 'a secret', say: 'ok' }]);
    expect(await saved()).toHaveLength(1);
  });

  it('queue adds a message to a conversation', async () => {
    const host = makeHost();
    const { id } = await turn(host, LOCAL, [{ say: 'ok' }]);
    const { stdout, stderr } = await host.cli([
      ...LOCAL,
      ...fixture(host, [{ say: '' }]),
      'queue',
      '--thread',
      id,
      '--message',
      'Next',
    ]);
    expect(stdout, stderr).toMatch(new RegExp(`Queued message .* ${id}`));
  });

  it.each([
    [['--image', 'gone.png'], /no file .*gone\.png/],
    [['--output-schema=gone.json'], /no file .*gone\.json/],
    [['--ignore-user-config'], /--ignore-user-config does not work[^]*--codex-home/],
  ])('refuse %j before the workspace is looked for', async (forCodex, message) => {
    const result = await makeHost().cli(['-w', 'no/such/folder', 'exec', 'go', '--', ...forCodex]);
    expect(result).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
  });

  it.each([[['--json', 'go']], [['go', '--', '--json']]])(
    '%j ends in an error event if the workspace cannot open',
    async (words) => {
      const host = makeHost();
      const { status, stdout } = await host.cli(['./gone', ...fixture(host, [{ say: '' }]), 'exec', ...words]);
      expect(status).toBe(1);
      expect(JSON.parse(stdout)).toEqual({
        type: 'error',
        message: expect.stringContaining('There is no folder ./gone.'),
      });
    },
  );
});

describe('an option that does not apply', () => {
  it('does no harm as a configured setting', async () => {
    const result = await makeHost({ CODEX_DEVPOD_MEMORY: '1g' }).cli(
      'sessions --json --yes --no-update-check'.split(' '),
    );
    expect(result).toMatchObject({ status: 0, stdout: '[]\n', stderr: '' });
  });

  it('is named if it is for another provider', async () => {
    const host = makeHost();
    const { stderr } = await turn(host, [...LOCAL, '--online-training', '--oss'], [{ say: 'ok' }]);
    expect(stderr).toMatch(/Not using --oss: --fixture[^]*Not using --online-training: there is no --remory/);
  });

  it.each([
    ['--runtime local shell --sandbox read-only -- echo ran', 'cannot apply --sandbox read-only'],
    ['trigger run nightly --network none', 'cannot apply --network'],
    ['--runtime local trigger add --disabled --every 1h -p 3000 go', 'cannot apply --port'],
    ['--runtime local trigger add --disabled --every 1h go -- --ephemeral', 'cannot pass --ephemeral'],
    ['my-project runs', 'cannot apply --workspace'],
    ['--model m logout', '`codex-devpod logout` cannot apply --model'],
    ['inbox -- --all', 'cannot apply words after --'],
  ])('is refused in `%s`', async (line, problem) => {
    const result = await makeHost().cli(line.split(' '));
    expect(result).toMatchObject({ status: 2, stdout: '', stderr: expect.stringContaining(problem) });
  });
});
