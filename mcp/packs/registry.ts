import { usageFailure } from '../../lib/system/errors.ts';
import type { PackModule } from '../frame/tool.ts';

/** An entry of `tools/list`. */
export interface ListedTool {
  name: string;
  description: string;
}

export interface Pack {
  describe: string;
  /** The pack enforces limits of its own, so none of its tools asks for approval. */
  isPreapproved?: boolean;
  /** Some of the pack's tools use `call.files`, so the workspace has to be open. */
  usesFiles?: boolean;
  /** The pack's answer to `tools/list`. tests/mcp/catalog.test.ts writes it. */
  catalog(): Promise<{ default: ListedTool[] }>;
  load(): Promise<PackModule>;
}

export const PACKS: Record<string, Pack> = {
  agents: {
    describe: 'Second opinions and plans from Claude',
    catalog: () => import('./agents/catalog.json'),
    load: () => import('./agents/pack.ts'),
  },
  files: {
    describe: "Read, change, compare and search the workspace's files",
    usesFiles: true,
    catalog: () => import('./files/catalog.json'),
    load: () => import('./files/pack.ts'),
  },
  logs: {
    describe: "Run records and the workspace's log files",
    usesFiles: true,
    catalog: () => import('./logs/catalog.json'),
    load: () => import('./logs/pack.ts'),
  },
  calendar: {
    describe: 'Google Calendar',
    catalog: () => import('./calendar/catalog.json'),
    load: () => import('./calendar/pack.ts'),
  },
  docling: {
    describe: 'Documents as Markdown, converted on the host',
    usesFiles: true,
    catalog: () => import('./docling/catalog.json'),
    load: () => import('./docling/pack.ts'),
  },
  drive: {
    describe: 'Google Drive',
    usesFiles: true,
    catalog: () => import('./drive/catalog.json'),
    load: () => import('./drive/pack.ts'),
  },
  gmail: {
    describe: 'Gmail',
    catalog: () => import('./gmail/catalog.json'),
    load: () => import('./gmail/pack.ts'),
  },
  mineru: {
    describe: 'Documents as Markdown, converted by mineru.net',
    usesFiles: true,
    catalog: () => import('./mineru/catalog.json'),
    load: () => import('./mineru/pack.ts'),
  },
  notes: {
    describe: 'Notes that outlast a conversation',
    catalog: () => import('./notes/catalog.json'),
    load: () => import('./notes/pack.ts'),
  },
  opencpn: {
    describe: 'The OpenCPN chart plotter',
    catalog: () => import('./opencpn/catalog.json'),
    load: () => import('./opencpn/pack.ts'),
  },
  people: {
    describe: 'Questions and reports for your inbox; waiting and taking turns',
    catalog: () => import('./people/catalog.json'),
    load: () => import('./people/pack.ts'),
  },
  'radio-net': {
    describe: 'Messages between agents, across workspaces',
    catalog: () => import('./radio-net/catalog.json'),
    load: () => import('./radio-net/pack.ts'),
  },
  time: {
    describe: 'The time anywhere, and time zones',
    catalog: () => import('./time/catalog.json'),
    load: () => import('./time/pack.ts'),
  },
  scheduler: {
    describe: "The workspace's triggers and monitors",
    isPreapproved: true,
    catalog: () => import('./scheduler/catalog.json'),
    load: () => import('./scheduler/pack.ts'),
  },
  serper: {
    describe: 'Google search through Serper',
    catalog: () => import('./serper/catalog.json'),
    load: () => import('./serper/pack.ts'),
  },
  slack: {
    describe: 'Messages and files to Slack',
    usesFiles: true,
    catalog: () => import('./slack/catalog.json'),
    load: () => import('./slack/pack.ts'),
  },
  transcription: {
    describe: 'Speech to text',
    usesFiles: true,
    catalog: () => import('./transcription/catalog.json'),
    load: () => import('./transcription/pack.ts'),
  },
  vhf: {
    describe: 'Marine VHF radio, recorded with rtl_fm',
    usesFiles: true,
    catalog: () => import('./vhf/catalog.json'),
    load: () => import('./vhf/pack.ts'),
  },
  weather: {
    describe: 'Forecasts, marine warnings and cyclones',
    catalog: () => import('./weather/catalog.json'),
    load: () => import('./weather/pack.ts'),
  },
  web: {
    describe: 'Web search, and pages as Markdown',
    catalog: () => import('./web/catalog.json'),
    load: () => import('./web/pack.ts'),
  },
};

/** The packs that `--research-tools` adds. */
export const RESEARCH_PACKS = ['docling', 'mineru', 'serper'];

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
