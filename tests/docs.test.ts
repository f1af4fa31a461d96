import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { format, resolveConfig } from 'prettier';
import { expect, it } from 'vitest';
import { COMMAND_OPTIONS } from '../lib/cli/command-options.ts';
import { COMMANDS, loadCommand } from '../lib/cli/commands.ts';
import { namesOf, SETTING_OPTIONS, typedName } from '../lib/cli/command.ts';
import { optionRow } from '../lib/cli/help.ts';
import { GROUP_TITLES, SETTINGS, settingsIn } from '../lib/settings/table.ts';
import { ROOT } from './support/host.ts';

const read = (file) => readFileSync(path.join(ROOT, file), 'utf8');
const filesIn = (folder, ending) =>
  readdirSync(path.join(ROOT, folder), { recursive: true })
    .filter((name) => name.endsWith(ending))
    .map((name) => path.join(folder, name));
const proseOf = (page) => read(page).replaceAll(/^```[^]*?^```/gm, '');
const captures = (text, pattern) => [...text.matchAll(pattern)].map(([, capture]) => capture);

const PAGES = ['README.md', 'CONTRIBUTING.md', 'CHANGELOG.md', ...filesIn('docs', '.md')];

/** What varies in a message, with the end of a file's name if one is given. */
const GAP = /…(?:[a-z]*\.[a-z-]+)?/;
/** The code joins these messages from parts, so only their own part is in it. */
const JOINED = {
  'Docker is not running at': 'is not running at',
  'Cannot reach the Remory service at': 'the Remory service at',
  'The transcriber ended as it started': "'ended as it started'",
};

/** As GitHub makes them. */
const anchorsOf = (page) =>
  captures(proseOf(page), /^#+ (.*)/gm).map((heading) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\p{L}\p{N}_ -]/gu, '')
      .replaceAll(' ', '-'),
  );

const linksOf = (page) =>
  captures(proseOf(page), /\]\((?!https?:)([^)]+)\)/g).map((link) => {
    const [file, anchor] = link.split('#');
    return { page, target: file ? path.join(path.dirname(page), file) : page, anchor };
  });

it('has every command in the reference, with its subcommands and options', async () => {
  const rows = read('docs/options.md').split('\n');
  const missing = (await Promise.all(COMMANDS.map(loadCommand))).flatMap((command) => {
    const [name] = namesOf(command);
    const own = rows.filter((row) => new RegExp(`^\\| ([^ ]+( [^ ]+)?, )*\`${name}[ \`]`).test(row));
    const words = own.join(' ').match(/[\w-]+/g) ?? [];
    const wanted = [command, ...(command.subcommands ?? [])].flatMap((one) => [
      ...namesOf(one),
      ...(one.options ?? []).map((option) => `--${typedName(option)}`),
    ]);
    return wanted.filter((word) => !words.includes(word)).map((word) => `${name}: ${word}`);
  });
  expect(missing).toEqual([]);
});

it('has every option in the reference, and none there that is gone', () => {
  const [ours] = read('docs/options.md').split("## Codex's own arguments");
  const documented = new Set(captures(ours, /--(?:no-)?([a-z][a-z-]*)/g));
  expect(documented).toEqual(
    new Set([...Object.keys(SETTINGS), ...Object.keys(COMMAND_OPTIONS).map(typedName), 'help']),
  );
});

it('lists the settings as their table declares them', async () => {
  const notesOf = ({ isList, run, resume }) => [
    isList && 'Repeatable.',
    run === 'refuses' && 'Not for runs.',
    resume === 'remembers' && 'A conversation remembers it.',
  ];
  const rowsOf = (group) =>
    settingsIn(group).map((name) => {
      const [term, meaning] = optionRow(name, SETTING_OPTIONS[name]);
      return `| \`${term}\` | ${[`${meaning}.`, ...notesOf(SETTINGS[name])].filter(Boolean).join(' ')} |\n`;
    });
  const filepath = path.join(ROOT, 'docs/options.md');
  let page = read('docs/options.md');
  for (const group of GROUP_TITLES) {
    const table = new RegExp(`(^### ${group} settings\n[^#|]*(?:#[^#|]+)*)(\\|.*\n)+`, 'm');
    expect(page).toMatch(table);
    page = page.replace(table, (_all, lead) => `${lead}| Option | Meaning |\n| - | - |\n${rowsOf(group).join('')}`);
  }
  const formatted = await format(page, { ...(await resolveConfig(filepath)), filepath });
  await expect(formatted, 'Run: npx vitest run tests/docs --update').toMatchFileSnapshot(filepath);
});

it('has no link to a missing file or heading, and no page that nothing links to', () => {
  const links = PAGES.flatMap(linksOf);
  const isBroken = ({ target, anchor }) =>
    !existsSync(path.join(ROOT, target)) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
  expect(links.filter(isBroken)).toEqual([]);
  const linked = new Set(links.filter(({ page, target }) => page !== target).map(({ target }) => target));
  expect(PAGES.filter((page) => page !== 'README.md' && !linked.has(page))).toEqual([]);
});

it('heads each error in Troubleshooting with words that the code has', () => {
  const code = ['lib', 'mcp']
    .flatMap((folder) => filesIn(folder, '.ts').map(read))
    .join('\n')
    .replaceAll("\\'", "'");
  const [ours] = proseOf('docs/troubleshooting.md').split("## Codex's own errors");
  const pieces = captures(ours, /^### (.*)/gm).flatMap((heading) => heading.split(GAP).map((piece) => piece.trim()));
  expect(pieces).not.toEqual([]);
  expect(pieces.filter((piece) => !code.includes(JOINED[piece] ?? piece))).toEqual([]);
});
