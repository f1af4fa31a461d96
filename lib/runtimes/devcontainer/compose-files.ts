import { statSync } from 'node:fs';
import { parseAllDocuments } from 'yaml';
import path from 'node:path';
import { Failure } from '../../system/errors.ts';
import { hostPath, withHome } from '../../system/paths.ts';
import { readUserText, syntaxFix } from '../../system/text.ts';
import { passedThrough } from './run-arguments.ts';
import { stringsIn } from './variables.ts';

/** A Compose file's contents, in which nearly everything has a short and a long form. */
export type ComposeTree = Record<string, unknown>;

/** Compose files as written, before any variable is put in. */
interface ComposeSources {
  documents: { tree: ComposeTree; folder: string }[];
  /** `env_file` paths, which Compose's own merged view no longer shows. */
  environmentFiles: string[];
  /** The host variables that the files interpolate or pass through. */
  variables: string[];
  /** False if they include a file that is remote, missing or named by a variable. */
  isComplete: boolean;
}

const FILE_LIMIT = 200;

/** Reads `files` and those that they include or extend. `defaultsFile` is Compose's `--env-file`. */
export function readComposeSources(files: string[], defaultsFile?: string): ComposeSources {
  const documents: ComposeSources['documents'] = [];
  const environmentFiles = new Set<string>();
  const queue = new Set(files);
  let isComplete = files.length > 0;
  for (const file of queue) {
    const text = queue.size <= FILE_LIMIT && !file.includes('$') ? readPlainFile(file) : undefined;
    isComplete &&= text !== undefined;
    const folder = path.dirname(file);
    const locate = (name: string): string => hostPath(folder, withHome(name));
    for (const tree of parseYaml(file, text ?? '')) {
      documents.push({ tree, folder });
      const services = members(tree.services);
      const includes = asList(tree.include);
      const extended = services.flatMap((service) => texts(treeOf(service.extends).file));
      for (const name of [...pathsIn(includes), ...extended]) queue.add(locate(name));
      for (const owner of [...services, ...includes.map(treeOf)])
        for (const name of pathsIn(owner.env_file)) environmentFiles.add(locate(name));
    }
  }
  const dotFiles = [...[...queue].map((file) => path.join(file, '../.env')), ...texts(defaultsFile)];
  const lines = [...environmentFiles, ...dotFiles].flatMap((file) => readPlainFile(file)?.split('\n') ?? []);
  const variables = [
    ...documents.flatMap(({ tree }) => [...interpolated(tree), ...inherited(tree)]),
    ...interpolated(lines.filter((line) => !line.trimStart().startsWith('#'))),
    ...passedThrough(lines),
  ];
  return { documents, environmentFiles: [...environmentFiles], variables, isComplete };
}

export function parseYaml(file: string, text: string): ComposeTree[] {
  return parseAllDocuments(text, { merge: true, logLevel: 'error' }).map((document) => {
    const [error] = document.errors;
    if (!error) return treeOf(document.toJS({ maxAliasCount: 10_000 }));
    const { line = 1, col = 1 } = error.linePos?.[0] ?? {};
    const problem = error.message.replace(/ at line \d.*/s, '');
    throw new Failure('invalid-devcontainer', `${file}:${line}:${col}: ${problem}.`, {
      fix: syntaxFix(text, line),
    });
  });
}

export function treeOf(value: unknown): ComposeTree {
  return value && typeof value === 'object' ? (value as ComposeTree) : {};
}

export function servicesOf({ services }: ComposeTree): [name: string, definition: ComposeTree][] {
  return Object.entries(treeOf(services)).map(([name, definition]) => [name, treeOf(definition)]);
}

/** The files that an `include` or `env_file` names, in the short or the long form. */
export function pathsIn(entries: unknown): string[] {
  return asList(entries).flatMap((entry) => texts(treeOf(entry).path ?? entry));
}

export function members(mapping: unknown): ComposeTree[] {
  return Object.values(treeOf(mapping)).map(treeOf);
}

/** Compose takes one value wherever it takes a list. */
export function asList(value: unknown): unknown[] {
  return [value ?? []].flat();
}

export function texts(value: unknown): string[] {
  return asList(value).filter((item) => typeof item === 'string');
}

/** A string of a Compose file as it is meant: Compose reads and writes a dollar sign as two. */
export function unescaped(value: unknown): string {
  return texts(value)[0]?.replaceAll('$$', '$') ?? '';
}

export function escaped(text: string): string {
  return text.replaceAll('$', '$$$$');
}

/** `$NAME` and `${NAME…}`; `$$` is a plain dollar sign. */
function interpolated(value: unknown): string[] {
  return stringsIn(value).flatMap((text) =>
    [...text.matchAll(/\$\$|\$\{?([A-Za-z_]\w*)/g)].flatMap(([, name]) => name ?? []),
  );
}

/** Variables and build arguments that have no value, and secrets that are taken from a variable. */
function inherited(tree: ComposeTree): string[] {
  const mappings = members(tree.services).flatMap((service) => [service.environment, treeOf(service.build).args]);
  return [
    ...mappings.flatMap((mapping) =>
      Array.isArray(mapping)
        ? passedThrough(texts(mapping))
        : Object.keys(treeOf(mapping)).filter((name) => treeOf(mapping)[name] === null),
    ),
    ...[...members(tree.secrets), ...members(tree.configs)].flatMap((entry) => texts(entry.environment)),
  ];
}

/** A `.env` may be a folder (a Python environment) or a pipe (a password manager's). */
function readPlainFile(file: string): string | undefined {
  return statSync(file, { throwIfNoEntry: false })?.isFile() ? readUserText(file) : undefined;
}
