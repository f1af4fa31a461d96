import path from 'node:path';
import type { Container, Engine } from '../../engines/engine.ts';
import { readRecord, writeRecord } from '../../store/stored.ts';
import { digestOf, hexDigest } from '../../system/digest.ts';
import { isFields } from '../../system/fields.ts';
import { dependOn, listFolder, peek, statsOf } from '../../system/files.ts';
import { ifPossible } from '../../system/if-possible.ts';
import { hostPath } from '../../system/paths.ts';
import { workspaceStateFolder } from '../../workspace/memory.ts';
import { dockerfileOf } from './config.ts';
import { composeFiles, projectSources } from './layout.ts';
import { lockfileOf, type Project } from './project.ts';
import { substitute } from './variables.ts';

/** What a container was made from. */
export interface ContainerOrigin {
  /** A digest of each property of `devcontainer.json` that only a new container takes up. */
  properties: Record<string, string>;
  /** A digest of each other file, by its path. */
  files: Record<string, string>;
  /** The Compose services that the configuration runs. */
  services: string[];
  /** The changes for which the user has turned down a rebuild. */
  declined?: string;
}

type OriginRecord = ContainerOrigin & { containerId: string };

const FORMAT = {
  version: 1,
  isWhole: ({ properties, files, services }: Partial<Record<keyof ContainerOrigin, unknown>>): boolean =>
    isFields(properties) && isFields(files) && Array.isArray(services),
};
/** The properties that are read at each attach, or never. */
const NEEDS_NO_REBUILD = new Set([
  ...['remoteUser', 'remoteEnv', 'userEnvProbe', 'forwardPorts', 'waitFor', 'initializeCommand', 'workspaceFolder'],
  ...['$schema', 'name', 'customizations', 'portsAttributes', 'otherPortsAttributes', 'shutdownAction', 'secrets'],
]);
const UNKNOWN = 'unknown';

/** What a container that is made now would be made from. */
export async function currentOrigin(project: Project): Promise<ContainerOrigin> {
  const config = substitute(project.config, projectSources(project, {}));
  const beside = (file: string): string => hostPath(project.configFile, '..', file);
  const features = Object.keys(config.features ?? {}).filter((name) => /^\.\.?\//.test(name));
  const dockerfiles = [dockerfileOf(config) ?? []].flat().map(beside);
  const files = [...dockerfiles, ...features.map(beside).flatMap(listFolder), lockfileOf(project)];
  const compose =
    config.dockerComposeFile === undefined
      ? { files: [], services: [] }
      : (await import('./compose-services.ts')).composeOrigin(composeFiles({ ...project, config }), config);
  const digests = [...files, ...compose.files].map((file) => [file, fileDigest(file)] as const);
  return { properties: propertyDigests(project), files: Object.fromEntries(digests), services: compose.services };
}

/** For a container that another tool made, we know only which files have been written since it was made. */
export async function originOf(engine: Engine, project: Project, { id }: Container): Promise<ContainerOrigin> {
  const stored = readRecord<OriginRecord>(recordFile(engine, project), FORMAT);
  if (stored && stored !== 'damaged' && stored.containerId === id) return stored;
  const origin = await currentOrigin(project);
  const createdAt = Date.parse((await engine.report(id)).Created);
  const isNewer = (file: string): boolean => (statsOf(file)?.mtimeMs ?? 0) > createdAt;
  for (const file of [project.configFile, ...Object.keys(origin.files)].filter(isNewer)) origin.files[file] = UNKNOWN;
  ifPossible(() => storeOrigin(engine, project, id, origin));
  return origin;
}

export function storeOrigin(engine: Engine, project: Project, containerId: string, origin: ContainerOrigin): void {
  writeRecord<OriginRecord>(recordFile(engine, project), FORMAT, { ...origin, containerId });
}

/** The files that differ from those that the container was made from, and a digest of what they are now. */
export function changesSince(origin: ContainerOrigin, project: Project): { changed: string[]; digest: string } {
  const properties = propertyDigests(project);
  const names = Object.keys({ ...origin.properties, ...properties }).filter(
    (name) => origin.properties[name] !== properties[name],
  );
  const files = Object.keys(origin.files).map((file) => [file, fileDigest(file)] as const);
  const changed = new Map(files.filter(([file, now]) => now !== origin.files[file]).map(([file]) => [file, '']));
  if (names.length > 0) changed.set(project.configFile, ` (${names.join(', ')})`);
  return {
    changed: [...changed].map(([file, detail]) => path.relative(project.folder, file) + detail),
    digest: digestOf([properties, files]),
  };
}

function propertyDigests({ config }: Project): Record<string, string> {
  const entries = Object.entries(config).filter(([name]) => !NEEDS_NO_REBUILD.has(name));
  return Object.fromEntries(entries.map(([name, value]) => [name, digestOf(value)]));
}

function fileDigest(file: string): string {
  dependOn(file);
  return hexDigest(peek(file) ?? '', 16);
}

function recordFile(engine: Engine, { key }: Project): string {
  return path.join(workspaceStateFolder(key), `${engine.name}-origin.json`);
}
