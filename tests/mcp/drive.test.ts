// The stand-in follows the discovery document drive.v3 (see tests/support/google.ts), and for uploads the protocol
// as googleapiclient/http.py in the same package speaks it.
import fc from 'fast-check';
import { randomBytes } from 'node:crypto';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { expect, it, onTestFinished } from 'vitest';
import { queryOf } from '../../mcp/packs/drive/query.ts';
import { failing, notFound, paged, pagesOf, serveGoogle } from '../support/google.ts';

const NATIVE = 'application/vnd.google-apps.';
const BYTES = randomBytes(300_000);
const MIB = 2 ** 20;

async function setUp({ faults = [], ...more } = {}) {
  const directory = mkdtempSync(`${tmpdir()}/drive-`);
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const files = {
    photo: { name: 'Photo', mimeType: 'image/png', size: String(BYTES.length), parents: ['mine'], driveId: 'team' },
    doc: { name: 'Plan', mimeType: `${NATIVE}document`, parents: ['mine'] },
    link: { name: 'Link', mimeType: `${NATIVE}shortcut`, shortcutDetails: { targetId: 'photo' } },
    old: { name: 'Old', mimeType: 'image/png', size: String(BYTES.length), resourceKey: '0-key' },
    oldLink: { mimeType: `${NATIVE}shortcut`, shortcutDetails: { targetId: 'old', targetResourceKey: '0-key' } },
    team: { name: 'Team', mimeType: `${NATIVE}folder`, shared: true },
    root: { id: 'mine', name: 'My Drive', mimeType: `${NATIVE}folder` },
  };
  const many = Array.from({ length: 150 }, (_, n) => ({ id: `f${n}`, name: 'n'.repeat(300), size: '5' }));
  const people = Array.from({ length: 120 }, (_, n) => ({
    id: `p${n}`,
    role: 'reader',
    emailAddress: `${n}@example.com`,
  }));
  const upload = {};
  const on = (handle) => (request) => {
    const [id] = request.ids;
    const isHidden = files[id]?.driveId && request.query.get('supportsAllDrives') !== 'true';
    const key = files[id]?.resourceKey;
    const isLocked = key && !request.headers['x-goog-drive-resource-keys']?.split(',').includes(`${id}/${key}`);
    return files[id] && !isHidden && !isLocked
      ? handle(Object.assign(files[id], { id, ...files[id] }), request)
      : notFound;
  };
  const google = await serveGoogle({
    'files.list': ({ query }) =>
      query.has('orderBy') && query.get('q').includes('fullText')
        ? failing(403, 'forbidden')
        : paged(query, 'files', many, 1000),
    'files.get': on((file, { query, response }) => {
      if (query.get('alt') !== 'media') return { json: file };
      if (!faults.shift()) return { body: BYTES };
      response.write(BYTES.subarray(0, 1000), () => response.destroy());
    }),
    'files.export': on((_file, { query }) =>
      faults.shift()
        ? failing(403, 'exportSizeLimitExceeded', 'This file is too large to be exported.')
        : { body: query.get('mimeType') },
    ),
    'files.create': ({ json }) => ({ json: { id: 'new', ...json } }),
    'files.copy': on((file, { json }) => ({ json: { ...file, id: 'copy', ...json } })),
    'files.update': on((file, { json, query }) => {
      const parents = [...file.parents, ...query.getAll('addParents')].filter(
        (id) => id !== query.get('removeParents'),
      );
      return parents.length === 1 ? { json: Object.assign(file, json, { parents }) } : failing(403, 'cannotAddParent');
    }),
    'files.delete': on(({ id }) => delete files[id] && { status: 204 }),
    'permissions.create': on((_file, { json }) => ({ json: { id: 'p', role: json.role } })),
    'permissions.list': on((_file, { query }) => paged(query, 'permissions', people, 100)),
    'upload.start': ({ json, headers }) => {
      Object.assign(upload, { json, size: Number(headers['x-upload-content-length']), bytes: Buffer.alloc(0) });
      return { headers: { location: `${google.url}/upload/drive/v3/files?upload_id=1` } };
    },
    'upload.put': ({ headers, body, query, response }) => {
      if (upload.hasMoved && query.get('upload_id') !== '2') return notFound;
      const [, from, size] = /^bytes (?:(\d+)-\d+|\*)\/(\d+)$/.exec(
        headers['content-range'] ?? `bytes */${body.length}`,
      );
      const isAligned = Number(from) + body.length === upload.size || body.length % (MIB / 4) === 0;
      if (Number(size) !== upload.size || (from && (Number(from) !== upload.bytes.length || !isAligned)))
        return failing(400, 'badRequest');
      const fault = from && faults.shift();
      if (fault === 'limit') return failing(403, 'userRateLimitExceeded');
      upload.bytes = Buffer.concat([upload.bytes, fault === 'part' ? body.subarray(0, MIB) : body]);
      if (fault === 'move') {
        upload.hasMoved = true;
        const location = `${google.url}/upload/drive/v3/files?upload_id=2`;
        return { status: 308, headers: { location, range: `bytes=0-${upload.bytes.length - 1}` } };
      }
      if (fault) return fault === 'part' ? failing(503, 'backendError') : void response.destroy();
      if (upload.bytes.length === upload.size) return { json: { id: 'up', ...upload.json, size } };
      return { status: 308, headers: upload.bytes.length > 0 ? { range: `bytes=0-${upload.bytes.length - 1}` } : {} };
    },
  });
  await google.grant('drive', ['drive']);
  return { google, files, upload, directory, ...(await google.connect('drive', { directory, ...more })) };
}

it('lists and searches all drives, to the last page', async () => {
  const { call, google } = await setUp();
  const sent = () => Object.fromEntries(google.last('files.list').query);
  const pages = await pagesOf(call, 'gdrive_list_files', { folder_id: 'team', query: "starred = true or name = 'a'" });
  expect(new Set(pages.flatMap((page) => page.files.map(({ id }) => id))).size).toBe(150);
  expect(sent()).toMatchObject({
    q: "'team' in parents and (starred = true or name = 'a') and trashed = false",
    ...{ orderBy: 'modifiedTime desc', corpora: 'allDrives', includeItemsFromAllDrives: 'true' },
  });
  expect((await call('gdrive_search', { query: "Ann's plan", max_results: 2 })).files).toMatchObject([
    { size: 5 },
    { id: 'f1' },
  ]);
  expect(sent().q).toBe("fullText contains 'Ann\\'s plan' and trashed = false");
  await call('gdrive_search', { query: 'trashed=true' });
  expect(sent().q).toBe('(trashed=true)');
  for (const query of ["name contains 'Ann's'", "name = 'a') or (name = 'b'"])
    await expect(call('gdrive_search', { query })).rejects.toThrow('unmatched');
});

it('keeps any name or id inside its quotes', () => {
  const text = fc.string({ unit: fc.constantFrom("'", '\\', ' or ', 'trashed', ')', 'é', '\n'), minLength: 1 });
  const shape = /^'((?:[^'\\]|\\['\\])*)' in parents and name contains '((?:[^'\\]|\\['\\])*)' and trashed = false$/;
  const property = fc.property(text, text, (folder, name) => {
    const literals = shape.exec(queryOf({ folder_id: folder, name_contains: name }).q).slice(1);
    expect(literals.map((literal) => literal.replaceAll(/\\(.)/g, '$1'))).toEqual([folder, name]);
  });
  fc.assert(property, { seed: 7 });
});

it('downloads whole or not at all, and overwrites only when asked', async () => {
  const { call, directory } = await setUp({ faults: [true] });
  const download = (file_id, more) => call('gdrive_download', { file_id, output_path: 'a.png', ...more });
  await expect(download('photo')).rejects.toThrow('Cannot reach Google Drive');
  expect(readdirSync(directory)).toEqual([]);
  writeFileSync(`${directory}/a.png`, 'mine');
  await expect(download('photo')).rejects.toThrow('exists already');
  expect(readFileSync(`${directory}/a.png`, 'utf8')).toBe('mine');
  expect(await download('link', { overwrite: true })).toMatchObject({ path: `${directory}/a.png`, size: BYTES.length });
  expect(readFileSync(`${directory}/a.png`).equals(BYTES)).toBe(true);
  await expect(download('photo', { output_path: '../out.png' })).rejects.toThrow('outside the workspace');
  await expect(download('doc')).rejects.toThrow('Use gdrive_export');
  await expect(download('team')).rejects.toThrow('is a folder');
});

it('exports in the format that is asked for, or that the name shows', async () => {
  const { call, directory } = await setUp({ faults: [true] });
  const exported = async (output_path, more) => {
    await call('gdrive_export', { file_id: 'doc', output_path, ...more });
    return readFileSync(`${directory}/${output_path}`, 'utf8');
  };
  await expect(exported('a')).rejects.toThrow('too large to be exported');
  expect(await exported('a')).toBe('application/pdf');
  expect(await exported('docs/a.MD')).toBe('text/markdown');
  expect(await exported('b.md', { export_format: 'txt' })).toBe('text/plain');
  await expect(exported('a')).rejects.toThrow('exists already');
  await expect(exported('c', { file_id: 'photo' })).rejects.toThrow('Use gdrive_download');
});

it('resumes an upload after a lost piece and a lost answer, and uploads an empty file', async () => {
  const { call, directory, upload, google } = await setUp({ faults: ['part', false, 'answer'] });
  const bytes = randomBytes(8 * MIB + 5);
  writeFileSync(`${directory}/bïg.bin`, bytes);
  const result = await call('gdrive_upload', { file_path: 'bïg.bin', parent_folder_id: 'team' });
  expect(result).toMatchObject({ id: 'up', name: 'bïg.bin', parents: ['team'], size: bytes.length });
  expect(upload.bytes.equals(bytes)).toBe(true);
  expect(google.calls.filter(({ name }) => name === 'upload.start')).toHaveLength(1);
  writeFileSync(`${directory}/empty`, '');
  expect(await call('gdrive_upload', { file_path: 'empty', name: 'E', mime_type: 'text/csv' })).toMatchObject({
    name: 'E',
    size: 0,
    mime_type: 'text/csv',
  });
  await expect(call('gdrive_upload', { file_path: '../other' })).rejects.toThrow('outside the workspace');
});

it('shows, makes, moves, copies and deletes, and names things when it asks', async () => {
  const { call, files, questions } = await setUp();
  expect((await call('gdrive_get_file', { file_id: 'photo' })).file).toMatchObject({
    name: 'Photo',
    shared_drive_id: 'team',
  });
  expect(await call('gdrive_create_folder', { name: 'New' })).toMatchObject({
    name: 'New',
    mime_type: `${NATIVE}folder`,
  });
  expect((await call('gdrive_move', { file_id: 'doc', new_parent_folder_id: 'root' })).parents).toEqual(['mine']);
  expect((await call('gdrive_move', { file_id: 'doc', new_parent_folder_id: 'team' })).parents).toEqual(['team']);
  expect(questions.at(-1)).toContain('item: the file Plan\ninto: the shared folder Team');
  expect(await call('gdrive_copy', { file_id: 'photo', new_name: 'Two', parent_folder_id: 'team' })).toMatchObject({
    id: 'copy',
    name: 'Two',
    parents: ['team'],
  });
  expect(await call('gdrive_delete', { file_id: 'photo' })).toEqual({ id: 'photo', action: 'trashed' });
  expect(files.photo.trashed).toBe(true);
  await call('gdrive_delete', { file_id: 'photo', permanent: true });
  await expect(call('gdrive_get_file', { file_id: 'photo' })).rejects.toThrow('Check the id');
});

it('shares, and lists everyone with access', async () => {
  const { call, google } = await setUp();
  const input = { file_id: 'photo', email: 'ann@example.com', send_notification: false };
  expect(await call('gdrive_share', input)).toEqual({ permission_id: 'p', email: input.email, role: 'reader' });
  expect(google.last('permissions.create').json).toEqual({ type: 'user', role: 'reader', emailAddress: input.email });
  expect(google.last('permissions.create').query.get('sendNotificationEmail')).toBe('false');
  const pages = await pagesOf(call, 'gdrive_get_permissions', { file_id: 'photo' });
  expect(pages.flatMap(({ permissions }) => permissions)[119]).toMatchObject({ email_address: '119@example.com' });
});

it("tells words from Drive's query syntax", () => {
  for (const query of [
    'runtime = nodejs',
    "uptime > '99'",
    'name = value',
    'starred = 5',
    'the sharedWithMe flag',
    'properties has moved',
  ])
    expect(queryOf({ query }).q, query).toMatch(/^fullText contains /);
  for (const query of [
    "modifiedTime > '2030-01-01'",
    'starred != true',
    'sharedWithMe',
    "properties has { key='a' and value='b' }",
  ])
    expect(queryOf({ query }).q).toBe(`(${query}) and trashed = false`);
});

it('says what a search by name cannot find', async () => {
  const { call } = await setUp();
  for (const input of [{ name_contains: 'World' }, { query: "name contains 'World'" }])
    expect((await call('gdrive_list_files', input)).note).toContain('only the start of a word');
  expect(await call('gdrive_list_files', { query: 'World' })).not.toHaveProperty('note');
});

it("opens a shortcut's target with its resource key, in later calls too", async () => {
  const { call } = await setUp();
  await expect(call('gdrive_get_file', { file_id: 'old' })).rejects.toThrow('Check the id');
  expect((await call('gdrive_download', { file_id: 'oldLink', output_path: 'a.png' })).size).toBe(BYTES.length);
  expect((await call('gdrive_copy', { file_id: 'old' })).id).toBe('copy');
});

it('goes on with an upload after a rate limit, and at the address that Google moves it to', async () => {
  const { call, directory, upload } = await setUp({ faults: ['limit', 'move'] });
  const bytes = randomBytes(8 * MIB + 5);
  writeFileSync(`${directory}/big`, bytes);
  await call('gdrive_upload', { file_path: 'big' });
  expect(upload.bytes.equals(bytes)).toBe(true);
});
