import { shown } from '../../system/printable.ts';
import { folderKey, recall, remember } from '../../workspace/memory.ts';
import type { Project } from './project.ts';
import { parseOptions } from './run-arguments.ts';

/** The ports that `appPort` and `runArgs` have the engine open on the host, as written. */
export function publishedPorts({ config }: Project): string[] {
  const { appPort } = config as { appPort?: unknown };
  const options = parseOptions(config.runArgs ?? []).filter(({ name }) => name === '-p' || name === '--publish');
  return [...[appPort ?? []].flat(), ...options.map(({ value }) => value ?? '')].map(shown);
}

/** The ports that a project has before its first session are its authors'. Any later one may be the agent's. */
export function addedPortPowers(folder: string, listed: string[]): string[] {
  const key = folderKey(folder);
  const { publishedPorts: known, ports: answers } = recall(key);
  const original = known ?? (answers ? [] : listed);
  if (!known) remember(key, { publishedPorts: original });
  return listed.filter((port) => !original.includes(port)).map((port) => `publish the port ${port} on the host`);
}
