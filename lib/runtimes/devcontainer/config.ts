import { parse } from 'jsonc-parser';
import type { Container, Labels } from '../../engines/engine.ts';
import { Failure } from '../../system/errors.ts';
import { fieldsOf, isFields } from '../../system/fields.ts';
import { readJsonc } from '../../system/jsonc.ts';
import { type EnvironmentProbe, type PortAttributes, PROBES } from '../../workspace/workspace.ts';

/** The life cycle commands that run in the container, in their order. */
export const STAGES = [
  'onCreateCommand',
  'updateContentCommand',
  'postCreateCommand',
  'postStartCommand',
  'postAttachCommand',
] as const;
export type Stage = (typeof STAGES)[number];
export type LifecycleCommand = string | string[] | Record<string, string | string[]>;

/** What a `devcontainer.json`, an image's label and a Feature can each say. Only what we act on is listed. */
export interface DevcontainerSettings extends Partial<Record<Stage, LifecycleCommand>>, PortAttributes {
  waitFor?: 'initializeCommand' | Stage;
  remoteUser?: string;
  containerUser?: string;
  containerEnv?: Record<string, string>;
  hostRequirements?: { gpu?: unknown };
  remoteEnv?: Record<string, string | null>;
  userEnvProbe?: EnvironmentProbe;
  forwardPorts?: (number | string)[];
  privileged?: boolean;
  capAdd?: string[];
  securityOpt?: string[];
  mounts?: (string | { type?: string; source?: string; target?: string })[];
}

export interface DevcontainerConfig extends DevcontainerSettings {
  image?: string;
  build?: { dockerfile?: string; context?: string; options?: string[] };
  dockerFile?: string;
  context?: string;
  dockerComposeFile?: string | string[];
  service?: string;
  runServices?: string[];
  runArgs?: string[];
  appPort?: unknown;
  workspaceFolder?: string;
  workspaceMount?: string;
  initializeCommand?: LifecycleCommand;
  features?: Record<string, unknown>;
  /** Editors' settings, in which `${env:…}` is the editor's own syntax. */
  customizations?: unknown;
}

type Shape = [description: string, fits: (value: unknown) => boolean];

const isText = (value: unknown): boolean => typeof value === 'string';
export const isPort = (value: unknown): value is number | string => isText(value) || typeof value === 'number';
const isListOf = (value: unknown, fits: Shape[1]): boolean => Array.isArray(value) && value.every(fits);
const TEXT: Shape = ['a string', isText];
const LIST: Shape = ['a list of strings', (value) => isListOf(value, isText)];
const OBJECT: Shape = ['an object', isFields];
const isCommand = (value: unknown): boolean => isListOf([value ?? []].flat(), isText);
const COMMAND: Shape = [
  'a string, a list of strings, or an object of those',
  (value) => (isFields(value) ? Object.values(value) : [value]).every(isCommand),
];
const AWAITED = ['initializeCommand', ...STAGES];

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
  runServices: LIST,
  ...Object.fromEntries(STAGES.map((stage) => [stage, COMMAND])),
  waitFor: [`one of ${AWAITED.join(', ')}`, (value) => AWAITED.includes(value as string)],
  runArgs: LIST,
  workspaceFolder: TEXT,
  workspaceMount: TEXT,
  remoteUser: TEXT,
  remoteEnv: ['an object of strings', (value) => isFields(value) && !Object.values(value).some(isFields)],
  userEnvProbe: [`one of ${PROBES.join(', ')}`, (value) => PROBES.includes(value as EnvironmentProbe)],
  forwardPorts: ['a list of numbers or strings', (value) => isListOf(value, isPort)],
  capAdd: LIST,
  securityOpt: LIST,
  mounts: ['a list of strings or objects', (value) => isListOf(value, (mount) => isText(mount) || isFields(mount))],
};

export function readDevcontainerConfig(file: string): DevcontainerConfig {
  const source = readJsonc(file, 'invalid-devcontainer');
  if (!source) {
    throw new Failure('no-devcontainer', `There is no file ${file}.`, { fix: 'Check the path given to --config.' });
  }
  const config = source.value;
  if (!isFields(config)) throw source.invalid([], 'expected an object, such as {"image": "debian"}');
  const misfit = findMisfit(config);
  if (misfit === undefined) return config;
  throw source.invalid(misfit.split('.'), `"${misfit}" must be ${SHAPES[misfit]?.[0]}`);
}

/** The entries of the label `devcontainer.metadata`: the base image's, then each Feature's, then the configuration's. */
export function metadataIn(labels: Labels | undefined): DevcontainerSettings[] {
  const entries = [parse(labels?.['devcontainer.metadata'] ?? '[]') as unknown].flat().filter(isFields);
  const misfit = entries.map(findMisfit).find(Boolean);
  if (misfit === undefined) return entries;
  const problem = `In the label devcontainer.metadata, "${misfit}" must be ${SHAPES[misfit]?.[0]}.`;
  throw new Failure('invalid-devcontainer', problem, { fix: 'Correct the image, then rebuild the container.' });
}

/** The settings that hold a container's life cycle commands. The CLI and VS Code put the project's in its label. */
export function lifecycleEntries({ labels }: Container, config: DevcontainerConfig): DevcontainerSettings[] {
  const metadata = metadataIn(labels);
  return labels['devcontainer.local_folder'] && metadata.length > 0 ? metadata : [...metadata, config];
}

export function hasLifecycle(container: Container, config: DevcontainerConfig): boolean {
  return hasCommands(lifecycleEntries(container, config));
}

/** Whether any of these settings has a life cycle command that runs in the container. */
export function hasCommands(entries: DevcontainerSettings[]): boolean {
  return entries.some((entry) => STAGES.some((stage) => entry[stage]));
}

export function hasFeatures({ features }: DevcontainerConfig): boolean {
  return Object.keys(features ?? {}).length > 0;
}

/** The `remoteUser` that a container's label names. */
export function labelledUser({ labels }: Container): string | undefined {
  return metadataIn(labels).findLast(({ remoteUser }) => remoteUser)?.remoteUser;
}

/** `dockerFile` is the older spelling. */
export function dockerfileOf({ build, dockerFile }: DevcontainerConfig): string | undefined {
  return build?.dockerfile ?? dockerFile;
}

function findMisfit(settings: object): string | undefined {
  return Object.entries(SHAPES).find(([name, [, fits]]) => {
    const value = name.split('.').reduce<unknown>((parent, key) => fieldsOf(parent)[key], settings);
    return value !== undefined && value !== null && !fits(value);
  })?.[0];
}
