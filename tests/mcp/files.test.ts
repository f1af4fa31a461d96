import fc from 'fast-check';
import { execFileSync } from 'node:child_process';
import { existsSync, linkSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { expect, it, onTestFinished, vi } from 'vitest';
import { WRITTEN } from '../../lib/bridge/extensions/tool-writes.ts';
import { localLink } from '../../lib/link/local-link.ts';
import { runTool } from '../../mcp/frame/run-tool.ts';
import { makeTools } from '../../mcp/packs/files/pack.ts';
import { replaceIn } from '../../mcp/packs/files/patch.ts';
import { describeWithDocker, docker, IMAGES, startContainer } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';
import { dockerLink } from '../support/provision.ts';
import { connectAgent } from './setup.ts';

async function setUp(contents = {}, session = {}) {
  const host = makeHost();
  host.enter();
  const directory = `${host.root}/my project`;
  const at = (name) => `${directory}/${name}`;
  host.write({ 'outside/secret.txt': 'needle', [at('a.txt')]: 'one\n' });
  for (const [name, content] of Object.entries(contents)) host.write({ [at(name)]: content });
  const agent = await connectAgent({ options: { tools: ['files'] }, directory, ...session });
  const read = (name) => readFileSync(at(name), 'utf8');
  const sh = (script) => execFileSync('sh', ['-ec', script], { cwd: directory, encoding: 'utf8' });
  return { ...agent, host, directory, at, read, sh };
}

/** Calls the pack in a place that has no Codex, and so none of its ripgrep. */
function callerIn(link, directory) {
  const session = { fileAccessOf: () => ({ link, directory, sandbox: 'workspace-write' }) };
  const tools = makeTools(session);
  return async (name, input) => {
    const tool = tools.find((tool) => tool.name === name);
    const { content, isError } = await runTool(tool, { arguments: input }, session, new AbortController().signal);
    if (isError) throw new Error(content[0].text);
    return JSON.parse(content[0].text);
  };
}

it('writes, describes and reads files, a page at a time', async () => {
  const { call, client, at, sh } = await setUp();
  expect((await client.listTools()).tools).toHaveLength(17);
  for (const encoding of ['utf-8', 'UTF-16LE']) {
    const content = `a${'🎙é"\n'.repeat(7000)}`;
    expect(await call('file_write', { file_path: 'new/b.txt', content, encoding })).toMatchObject({ lines: 7000 });
    const pages = [];
    for (let offset = 0; offset !== undefined; offset = pages.at(-1).next_offset) {
      pages.push(await call('file_read', { file_path: 'new/b.txt', encoding, offset }));
    }
    expect(pages.length).toBeGreaterThan(2);
    expect(pages.map((page) => page.content).join('')).toBe(content);
  }
  await expect(call('file_read', { file_path: 'new/b.txt' })).rejects.toThrow('set `encoding`');
  await expect(call('file_write', { file_path: 'c', content: '€', encoding: 'latin-1' })).rejects.toThrow(
    'cannot hold',
  );
  await expect(call('file_write', { file_path: 'x/c', content: '', create_dirs: false })).rejects.toThrow('not exist');
  await expect(call('file_read', { file_path: '../outside/secret.txt' })).rejects.toThrow('outside');
  sh('ln -s a.txt near; ln -s ../outside/secret.txt far');
  const facts = { path: at('near'), type: 'file', size: 4, is_link: true, readable: true, writable: true };
  expect(await call('file_stat', { file_path: 'near' })).toMatchObject(facts);
  expect(await call('file_stat', { file_path: 'far' })).toMatchObject({ type: 'link', readable: false });
  expect(await call('file_exists', { file_path: '.' })).toEqual({ exists: true, is_file: false, is_directory: true });
  expect(await call('file_exists', { file_path: 'no/such' })).toMatchObject({ exists: false });
});

it('deletes a link and not its target, and a full folder only when told to', async () => {
  const { call, at, read, sh, questions } = await setUp({ 'd/b': 'b', 'repo/.git/HEAD': '' });
  sh('ln -s d link');
  await call('file_delete', { file_path: 'link/', recursive: true });
  expect([existsSync(at('link')), read('d/b'), questions.length]).toEqual([false, 'b', 1]);
  await expect(call('file_delete', { file_path: 'd' })).rejects.toThrow('not empty');
  await expect(call('file_delete', { file_path: '.', recursive: true })).rejects.toThrow('workspace itself');
  await expect(call('file_delete', { file_path: 'repo', recursive: true })).rejects.toThrow('holds a .git');
  await call('file_delete', { file_path: 'd', recursive: true });
  await expect(call('file_delete', { file_path: 'd' })).rejects.toThrow('does not exist');
});

it.each(['file_copy', 'file_move'])('%s refuses what would lose the source', async (name) => {
  const { call, at, sh } = await setUp({ 'd/e/b': 'b' }, { answer: 'decline' });
  linkSync(at('a.txt'), at('hard'));
  sh('ln -s a.txt soft; ln -s d alias; mkdir other');
  const before = sh('find . | sort');
  for (const [source, destination, problem] of [
    ['a.txt', './a.txt', 'source itself'],
    ['a.txt', 'hard', 'source itself'],
    ['soft', 'a.txt', 'source itself'],
    ['d', 'alias/e/new/d', 'inside the source'],
    ['d/e', 'd', 'holds the source'],
    ['a.txt', 'd', 'is a folder'],
    ['d', 'a.txt', 'not a folder'],
    ['other', 'd', 'declined'],
    ['a.txt', '../outside/a', 'outside'],
  ]) {
    await expect(call(name, { source, destination, overwrite: true })).rejects.toThrow(problem);
  }
  await expect(call(name, { source: 'a.txt', destination: 'd/e/b' })).rejects.toThrow('exists already');
  expect(sh('find . | sort')).toBe(before);
});

it('replaces a folder whole, or not at all', async () => {
  const { call, client, host, at, read, sh, questions } = await setUp({ 'new/b': 'new', 'old/c': 'old' });
  const input = { source: 'new', destination: 'old', overwrite: true };
  const before = sh('find . | sort');
  // The last step fails, when the source and the destination have both left their places.
  const mv = `#!/bin/sh\n[ "$1" != -f ] || { echo 'No space left' >&2; exit 1; }\nexec ${sh('command -v mv').trim()} "$@"`;
  writeFileSync(`${host.bin}/mv`, mv, { mode: 0o755 });
  for (const name of ['file_copy', 'file_move']) await expect(call(name, input)).rejects.toThrow('No space left');
  expect(sh('find . | sort')).toBe(before);
  sh(`rm '${host.bin}/mv'`);
  const { _meta } = await client.callTool({ name: 'file_copy', arguments: input });
  expect(_meta[WRITTEN]).toEqual([at('old'), at('old/b')]);
  await call('file_move', { source: 'a.txt', destination: 'new/b', overwrite: true });
  expect(sh('find . -type f | sort')).toBe('./new/b\n./old/b\n');
  expect([read('new/b'), read('old/b'), questions.length]).toEqual(['one\n', 'new', 3]);
});

it('changes nothing in a read-only session', async () => {
  const { call, directory } = await setUp({}, { sandbox: 'read-only' });
  for (const [name, input] of [
    ['file_delete', { file_path: 'a.txt' }],
    ['file_backup', { file_path: 'a.txt' }],
    ['file_patch', { file_path: 'a.txt', search_text: 'one', replace_text: '' }],
    ['file_copy', { source: 'a.txt', destination: 'b' }],
    ['file_move', { source: 'a.txt', destination: 'b' }],
  ]) {
    await expect(call(name, input)).rejects.toThrow('read-only');
  }
  expect(readdirSync(directory)).toEqual(['a.txt']);
});

it('keeps every version, even of one instant, and brings one back', async () => {
  const { call, at, read, sh } = await setUp();
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => vi.useRealTimers());
  const file = { file_path: 'a.txt' };
  sh('chmod 600 a.txt; git init -q');
  const first = await call('file_backup', file);
  sh('echo two > a.txt');
  const second = await call('file_backup', file);
  expect(statSync(first.backup).mode & 0o777).toBe(0o600);
  expect(sh('git status --short')).toBe('?? a.txt\n');
  expect((await call('file_list_versions', file)).versions).toMatchObject([
    { path: second.backup },
    { path: first.backup },
  ]);
  const restored = await call('file_restore', { ...file, version_name: first.backup_name });
  expect([read('a.txt'), readFileSync(restored.backup_of_current, 'utf8')]).toEqual(['one\n', 'two\n']);
  const elsewhere = await call('file_backup', { ...file, backup_dir: 'kept' });
  sh('rm a.txt');
  await call('file_restore', { ...file, backup_dir: 'kept', version_name: elsewhere.backup_name });
  expect([read('a.txt'), statSync(at('a.txt')).mode & 0o777]).toEqual(['one\n', 0o600]);
  await expect(call('file_restore', { ...file, version_name: '../a.txt' })).rejects.toThrow('not a version');
});

it('patches only what matches, and applies patches that come at once in turn', async () => {
  const { call, at } = await setUp();
  const bytes = (text) => Buffer.from(`\xef\xbb\xbf${text}\r\n\xff`, 'latin1');
  writeFileSync(at('a.txt'), bytes('a a a\r\nb\r\nc'));
  const patch = (search_text, replace_text, more) =>
    call('file_patch', { file_path: 'a.txt', search_text, replace_text, ...more });
  const { backup, replacements } = await patch('a', 'aa$&', { max_replacements: 2 });
  expect([replacements, readFileSync(backup)]).toEqual([2, bytes('a a a\r\nb\r\nc')]);
  await Promise.all([patch('a\nb', 'A\nB'), patch('c', 'é\nd')]);
  expect(readFileSync(at('a.txt'))).toEqual(bytes('aa$& aa$& A\r\nB\r\n\xc3\xa9\r\nd'));
  await expect(patch('absent', '')).rejects.toThrow('nothing was changed');
});

it('patches as `replaceAll` would, in any encoding and with either line ending', () => {
  const text = (minLength) => fc.string({ unit: fc.constantFrom(...'aé$&\n'), minLength });
  const property = fc.property(
    ...[text(0), text(1), text(0), fc.constantFrom('\n', '\r\n'), fc.constantFrom('utf8', 'utf16le', 'latin1')],
    (body, search_text, replace_text, ending, encoding) => {
      const saved = (content) => Buffer.from(content.replaceAll('\n', ending), encoding);
      const content = `\n${body}${search_text}${body}`;
      const { after } = replaceIn(saved(content), { search_text, replace_text, encoding, max_replacements: -1 });
      expect(after).toEqual(saved(content.replaceAll(search_text, () => replace_text)));
    },
  );
  fc.assert(property, { seed: 7, numRuns: 300 });
});

it('compares files as `diff` does', async () => {
  const { call, sh } = await setUp({ b: '1\né\n3\n4\n5\n', c: '1\n++\n3\n4\n5\n6' });
  const pair = { file1: 'b', file2: 'c' };
  const { diff, ...counts } = await call('file_diff', pair);
  expect(diff).toBe(sh('diff -u --label b --label c b c || :'));
  expect(counts).toEqual({ identical: false, added_lines: 2, removed_lines: 1 });
  expect((await call('file_diff', { ...pair, format: 'ndiff' })).diff).toMatch(/^ {2}1\n- é\n\+ \+\+\n/);
  expect(await call('file_diff', { file1: 'b', file2: 'b' })).toMatchObject({ identical: true });
});

const PROJECT = `mkdir -p 'src/(a)' node_modules/x .github dist; echo dist > .gitignore
printf 'x\\r\\nBlåbær needle\\r\\nNEEDLE' > 'src/(a)/Page.TSX'; echo 'needle//' > 'src/new
line.ts'; echo needle | tee node_modules/x/i.ts .github/ci.yml dist/out.js >/dev/null
printf '\\0\\1needle' > blob.bin; ln -s ../outside out; ln -s ../outside/secret.txt far.txt; touch -t 202001010000 a.txt`;

async function expectSearches(call, directory) {
  const inside = (path) => (path.path ?? path.file ?? path).slice(directory.length + 1);
  const named = async (name, input) => (await call(name, { directory: '.', ...input })).files.map(inside);
  const content = (input) => call('file_search_content', { directory: '.', search_text: 'needle', ...input });
  const [page, odd] = ['src/(a)/Page.TSX', 'src/new\nline.ts'];
  const { matches, binary_files: binary, ...rest } = await content();
  expect(matches.map((match) => [inside(match), match.line_count, match.first_line_num, match.preview])).toEqual([
    ['dist/out.js', 1, 1, 'needle'],
    [page, 2, 2, 'Blåbær needle'],
    [odd, 1, 1, 'needle//'],
  ]);
  expect([binary.map(inside), rest.truncated, rest.incomplete]).toEqual([['blob.bin'], false, undefined]);
  expect((await content({ search_text: 'BLÅBÆR' })).matches.map(inside)).toEqual([page]);
  expect((await content({ search_text: 'BLÅBÆR', case_sensitive: true })).count).toBe(0);
  expect((await content({ file_pattern: '*.{ts,yml}', include_hidden: true, skip_dirs: [] })).count).toBe(3);
  expect(await content({ max_results: 1 })).toMatchObject({ count: 1, truncated: true });
  expect((await content({ max_file_size_mb: 8 / 2 ** 20 })).matches.map(inside)).toEqual(['dist/out.js']);
  expect(await content({ file_pattern: '*.none' })).not.toHaveProperty('incomplete');
  expect(await named('file_find_by_name', { name_pattern: '*.ts*' })).toEqual([page, odd]);
  expect(await named('file_find_by_name', { name_pattern: '*.ts*', case_sensitive: true })).toEqual([odd]);
  expect(await named('file_find_by_name', { name_pattern: 'src/(a)/*' })).toEqual([page]);
  expect(await named('file_find_by_name', { name_pattern: '*.{txt,yml}' })).toEqual(['.github/ci.yml', 'a.txt']);
  expect(await named('file_find_recent', { file_pattern: '*.{txt,js}' })).toEqual(['dist/out.js']);
  expect(await named('file_list', { directory: 'src', recursive: true })).toEqual(['src/(a)', page, odd]);
  expect(await named('file_list', { pattern: '*.txt' })).toEqual(['a.txt', 'far.txt']);
  expect((await call('file_tree', { directory: '.', max_depth: 2 })).tree).toContain(
    '├── node_modules/\n├── src/\n│   ├── (a)/\n│   └── new\\nline.ts\n├── a.txt\n├── blob.bin\n├── far.txt@\n└── out@',
  );
  await expect(content({ directory: 'out' })).rejects.toThrow('outside');
}

it('finds the same with ripgrep and without', async () => {
  const { call, directory, sh, at } = await setUp();
  sh(PROJECT);
  const callers = [call, callerIn(localLink(), directory)];
  for (const caller of callers) await expectSearches(caller, directory);
  const text = fc.string({ unit: fc.constantFrom(...`-é.*+?()[]{}|^$\\/'"&`), minLength: 1 });
  const property = fc.asyncProperty(text, async (search_text) => {
    writeFileSync(at('a.txt'), `other\n<${search_text}>\n`);
    for (const caller of callers) {
      const { matches } = await caller('file_search_content', { directory: '.', search_text, file_pattern: 'a.txt' });
      expect(matches).toMatchObject([{ line_count: 1, first_line_num: 2 }]);
    }
  });
  await fc.assert(property, { seed: 7, numRuns: 12 });
});

it('lists a large folder in pages, and the newest files first', async () => {
  const { call, sh } = await setUp();
  sh('mkdir d; cd d; touch -t 202001010000 $(seq 100 549); touch 200');
  const names = [];
  for (let offset = 0, page; offset !== undefined; offset = page.next_offset) {
    page = await call('file_list', { directory: 'd', offset });
    names.push(...page.files.map(({ name, size }) => Number(name) + size));
  }
  expect(names).toEqual(Array.from({ length: 450 }, (_, index) => 100 + index));
  sh('touch -t "$(($(date +%Y) - 1))01010000" d/300');
  const recent = await call('file_find_recent', { directory: 'd', hours: 20_000, max_results: 1 });
  expect(recent).toMatchObject({ truncated: true, files: [{ name: '200' }] });
});

describeWithDocker('in BusyBox', () => {
  it('searches and changes files, and loses none to one that it may not read', async () => {
    const container = startContainer(IMAGES.busybox);
    const sh = (script) =>
      docker('exec', '--user', 'dev', container, 'sh', '-ec', `mkdir -p /tmp/p; cd /tmp/p; ${script}`);
    sh(`mkdir ../outside; echo needle > ../outside/secret.txt; echo one > a.txt; ${PROJECT}`);
    const call = callerIn(dockerLink(container), '/tmp/p');
    await expectSearches(call, '/tmp/p');
    const file = { file_path: 'a.txt' };
    await call('file_patch', { ...file, search_text: 'one', replace_text: 'two' });
    await call('file_copy', { source: 'a.txt', destination: 'b/c' });
    const { versions } = await call('file_list_versions', file);
    await call('file_restore', { ...file, version_name: versions[0].name });
    await call('file_move', { source: 'b', destination: 'moved' });
    expect(await call('file_read', { ...file, offset: 1 })).toMatchObject({ content: 'ne\n', size: 4 });
    expect(await call('file_stat', file)).toMatchObject({ type: 'file', writable: true });
    await call('file_delete', { file_path: 'out', recursive: true });
    expect(sh('cat moved/c ../outside/secret.txt; chmod 0 dist/out.js; ls -A | grep -c tmp || :')).toBe(
      'two\nneedle\n0',
    );
    await expect(call('file_copy', { source: 'dist', destination: 'copy' })).rejects.toThrow('denied');
    expect(sh('ls -A')).not.toMatch(/copy|tmp/);
    expect((await call('file_search_content', { directory: 'dist', search_text: 'x' })).incomplete).toMatch('denied');
  });
});
