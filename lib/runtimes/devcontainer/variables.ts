import path from 'node:path';
import { caller } from '../../system/caller.ts';
import { hexDigest } from '../../system/digest.ts';

type Environment = Record<string, string | undefined>;

/** A variable whose source is missing here is left as written. */
export interface VariableSources {
  localEnv: Environment;
  containerEnv?: Environment;
  localFolder?: string;
  configFile?: string;
  containerFolder?: string;
}

const VARIABLE = /\$\{(.*?)\}/g;

/** Replaces `${…}` in every string of a JSON value, as the Dev Containers CLI does. */
export function substitute<Value>(value: Value, sources: VariableSources): Value {
  const text = JSON.stringify({ value }, (_key, part: unknown) =>
    typeof part === 'string' ? part.replaceAll(VARIABLE, (all, body: string) => lookUp(body, sources) ?? all) : part,
  );
  return (JSON.parse(text) as { value: Value }).value;
}

/** The names that a JSON value reads from the host's or the container's environment. */
export function namesRead(value: unknown, from: 'localEnv' | 'containerEnv'): string[] {
  const variables = stringsIn(value).flatMap((text) => [...text.matchAll(VARIABLE)]);
  const names = variables.flatMap(([, body = '']) => {
    const [kind, name] = body.split(':');
    return name && (kind === 'env' ? 'localEnv' : kind) === from ? name : [];
  });
  return [...new Set(names)];
}

/** The variables among `names` that are set on the host, with their values. */
export function hostValues(names: Iterable<string>): Record<string, string> {
  const wanted = new Set(names);
  const set = Object.entries(caller().env).filter(([name]) => wanted.has(name));
  return Object.fromEntries(set) as Record<string, string>;
}

/** Every string of a JSON value, but not the keys of its objects. */
export function stringsIn(value: unknown): string[] {
  const strings: string[] = [];
  JSON.stringify(value, (_key, part: unknown) => (typeof part === 'string' ? strings.push(part) : part));
  return strings;
}

function lookUp(body: string, sources: VariableSources): string | undefined {
  const { localEnv, containerEnv, localFolder, configFile, containerFolder } = sources;
  const [kind, name = '', fallback = ''] = body.split(':');
  const read = (environment: Environment): string =>
    (Object.hasOwn(environment, name) ? environment[name] : null) ?? fallback;
  switch (kind) {
    case 'env':
    case 'localEnv':
      return read(localEnv);
    case 'containerEnv':
      return containerEnv && read(containerEnv);
    case 'localWorkspaceFolder':
      return localFolder;
    case 'localWorkspaceFolderBasename':
      return localFolder && path.basename(localFolder);
    case 'containerWorkspaceFolder':
      return containerFolder;
    case 'containerWorkspaceFolderBasename':
      return containerFolder && path.posix.basename(containerFolder);
    case 'devcontainerId':
      return localFolder && configFile && devcontainerId(localFolder, configFile);
    default:
      return undefined;
  }
}

/** The specification's recipe: the identifying labels, sorted, hashed and written in base 32. */
function devcontainerId(folder: string, configFile: string): string {
  const labels = JSON.stringify({ 'devcontainer.config_file': configFile, 'devcontainer.local_folder': folder });
  const hash = hexDigest(labels);
  return BigInt(`0x${hash}`).toString(32).padStart(52, '0');
}
