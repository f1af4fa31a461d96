import { findNodeAtLocation, parse, type ParseError, parseTree, printParseErrorCode, visit } from 'jsonc-parser';
import { Failure } from '../../system/errors.ts';
import { readText } from '../../system/files.ts';
import type { EnvironmentProbe } from '../workspace.ts';

/** What a `devcontainer.json`, an image's label and a Feature can each say. Only what we act on is listed. */
export interface Settings {
  remoteUser?: string;
  remoteEnv?: Record<string, string | null>;
  userEnvProbe?: EnvironmentProbe;
  privileged?: boolean;
  capAdd?: string[];
  securityOpt?: string[];
  mounts?: (string | { type?: string; source?: string; target?: string })[];
}

export interface DevcontainerConfig extends Settings {
  image?: string;
  build?: { dockerfile?: string; context?: string; options?: string[] };
  dockerFile?: string;
  context?: string;
  dockerComposeFile?: string | string[];
  service?: string;
  runArgs?: string[];
  workspaceFolder?: string;
  workspaceMount?: string;
  initializeCommand?: string | string[] | Record<string, string | string[]>;
  hostRequirements?: { gpu?: unknown };
  features?: Record<string, unknown>;
  /** Editors' settings, in which `${env:…}` is the editor's own syntax. */
  customizations?: unknown;
}

type Shape = [description: string, fits: (value: unknown) => boolean];

const PROBES = ['none', 'loginShell', 'interactiveShell', 'loginInteractiveShell'];
const SIZE_LIMIT = 2 ** 20;
const DEPTH_LIMIT = 100;

const isText = (value: unknown): boolean => typeof value === 'string';
const isListOf = (value: unknown, fits: Shape[1]): boolean => Array.isArray(value) && value.every(fits);
const isObject = (value: unknown): value is object => !!value && typeof value === 'object' && !Array.isArray(value);
const TEXT: Shape = ['a string', isText];
const LIST: Shape = ['a list of strings', (value) => isListOf(value, isText)];
const OBJECT: Shape = ['an object', isObject];

// Checked by hand: loading a schema library would cost a warm start more than all of its requests.
const SHAPES: Record<string, Shape> = {
  image: TEXT,
  build: OBJECT,
  'build.dockerfile': TEXT,
  'build.context': TEXT,
  'build.options': LIST,
  dockerFile: TEXT,
  context: TEXT,
  dockerComposeFile: ['a string or a list of strings', (value) => isListOf([value].flat(), isText)],
  service: TEXT,
  runArgs: LIST,
  workspaceFolder: TEXT,
  workspaceMount: TEXT,
  remoteUser: TEXT,
  remoteEnv: ['an object of strings', (value) => isObject(value) && !Object.values(value).some(isObject)],
  userEnvProbe: [`one of ${PROBES.join(', ')}`, (value) => PROBES.includes(value as string)],
  capAdd: LIST,
  securityOpt: LIST,
  mounts: ['a list of strings or objects', (value) => isListOf(value, (mount) => isText(mount) || isObject(mount))],
};

export function readConfig(file: string): DevcontainerConfig {
  const text = readText(file);
  if (text === undefined) {
    throw new Failure('no-devcontainer', `There is no file ${file}.`, { fix: 'Check the path given to --config.' });
  }
  const invalid = (offset: number, problem: string, fix = 'Correct the file, then try again.'): Failure => {
    const lines = text.slice(0, offset).split(/\r\n?|\n/);
    const place = `${file}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}`;
    return new Failure('invalid-devcontainer', `${place}: ${problem}.`, { fix });
  };
  if (text.length > SIZE_LIMIT) throw invalid(0, 'the file is larger than 1 MiB');
  if (text.includes('\0')) throw invalid(0, 'the file is not UTF-8 text', 'Save it as UTF-8.');
  let depth = 0;
  const enter = (offset: number): void => {
    if (++depth > DEPTH_LIMIT) throw invalid(offset, `nested more than ${DEPTH_LIMIT} deep`);
  };
  visit(text, { onObjectBegin: enter, onArrayBegin: enter, onObjectEnd: () => depth--, onArrayEnd: () => depth-- });
  const errors: ParseError[] = [];
  const config: unknown = parse(text, errors, { allowTrailingComma: true });
  if (errors[0]) throw invalid(errors[0].offset, inWords(printParseErrorCode(errors[0].error)));
  if (!isObject(config)) throw invalid(0, 'expected an object, such as {"image": "debian"}');
  const misfit = findMisfit(config);
  if (misfit === undefined) return config;
  const tree = parseTree(text);
  const offset = (tree && findNodeAtLocation(tree, misfit.split('.'))?.offset) ?? 0;
  throw invalid(offset, `"${misfit}" must be ${SHAPES[misfit]?.[0]}`);
}

/** The entries of a `devcontainer.metadata` label: the base image's, then each Feature's, then the configuration's. */
export function parseMetadata(label: string | undefined): Settings[] {
  const entries = [parse(label ?? '[]') as unknown].flat().filter(isObject);
  const misfit = entries.map(findMisfit).find(Boolean);
  if (misfit === undefined) return entries;
  const problem = `In the label devcontainer.metadata, "${misfit}" must be ${SHAPES[misfit]?.[0]}.`;
  throw new Failure('invalid-devcontainer', problem, { fix: 'Correct the image, then rebuild the container.' });
}

function findMisfit(settings: object): string | undefined {
  const valueAt = (name: string): unknown =>
    name.split('.').reduce<unknown>((parent, key) => (parent as Record<string, unknown> | null)?.[key], settings);
  return Object.entries(SHAPES).find(
    ([name, [, fits]]) => (valueAt(name) ?? null) !== null && !fits(valueAt(name)),
  )?.[0];
}

/** `CommaExpected` becomes `comma expected`. */
function inWords(code: string): string {
  return code.replaceAll(/(?<=.)[A-Z]/g, ' $&').toLowerCase();
}
