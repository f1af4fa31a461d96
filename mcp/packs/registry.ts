import { usageFailure } from '../../lib/system/errors.ts';
import type { Pack } from '../frame/tool.ts';

/** Each name is a folder beside this file, with a pack.ts and a catalog.json. */
const ENTRIES: Omit<Pack, 'catalog' | 'load'>[] = [
  { name: 'agents', describe: 'Second opinions and plans from Claude' },
  { name: 'files', describe: "Read, change, compare and search the workspace's files", usesFiles: true },
  { name: 'logs', describe: "Run records and the workspace's log files", usesFiles: true },
  { name: 'calendar', describe: 'Google Calendar' },
  { name: 'docling', describe: 'Documents as Markdown, converted on the host', usesFiles: true },
  { name: 'drive', describe: 'Google Drive', usesFiles: true },
  { name: 'gmail', describe: 'Gmail' },
  { name: 'mineru', describe: 'Documents as Markdown, converted by mineru.net', usesFiles: true },
  { name: 'notes', describe: 'Notes that outlast a conversation' },
  { name: 'opencpn', describe: 'The OpenCPN chart plotter' },
  { name: 'people', describe: 'Questions and reports for your inbox; waiting and taking turns' },
  { name: 'radio-net', describe: 'Messages between agents, across workspaces' },
  { name: 'time', describe: 'The time anywhere, and time zones' },
  { name: 'scheduler', describe: "The workspace's triggers and monitors", isPreapproved: true },
  { name: 'serper', describe: 'Google search through Serper' },
  { name: 'slack', describe: 'Messages and files to Slack', usesFiles: true },
  { name: 'transcription', describe: 'Speech to text', usesFiles: true },
  { name: 'vhf', describe: 'Marine VHF radio, recorded with rtl_fm', usesFiles: true },
  { name: 'weather', describe: 'Forecasts, marine warnings and cyclones' },
  { name: 'web', describe: 'Web search, and pages as Markdown' },
];

// The bundler expands these two patterns to every folder, and each file still loads only on use.
export const PACKS: Record<string, Pack> = Object.fromEntries(
  ENTRIES.map((entry) => {
    const catalog: Pack['catalog'] = async () => (await import(`./${entry.name}/catalog.json`)).default;
    return [entry.name, { ...entry, catalog, load: () => import(`./${entry.name}/pack.ts`) }];
  }),
);

/** The pack names in the values of `--tools`, sorted and each once. */
export function packNames(values: string[]): string[] {
  const words = wordsIn(values).filter((word) => word !== 'none');
  const names = [...new Set(words.flatMap((name) => (name === 'all' ? Object.keys(PACKS) : name)))];
  const unknown = names.find((name) => !Object.hasOwn(PACKS, name));
  if (unknown === undefined) return names.sort();
  throw usageFailure(
    `There is no tool pack "${unknown}".`,
    `Name \`all\`, \`none\`, or some of: ${Object.keys(PACKS).join(', ')}.`,
  );
}

/** Splits the values of an option that may be repeated and that takes names with commas between. */
export function wordsIn(values: string[]): string[] {
  return values.flatMap((value) => value.toLowerCase().split(/[\s,]+/)).filter(Boolean);
}
