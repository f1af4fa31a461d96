import { shown } from '../../system/printable.ts';
import type { Approval } from '../../workspace/approvals.ts';
import { folderKey, recall, remember } from '../../workspace/memory.ts';
import type { Project } from './project.ts';
import { runOptions } from './run-arguments.ts';

/** The ports that `appPort` and `runArgs` have the engine open on the host, as written. */
export function publishedPorts({ config }: Project): string[] {
  const options = runOptions(config, '-p', '--publish');
  return [...[config.appPort ?? []].flat(), ...options.map(({ value }) => value ?? '')].map(shown);
}

/** A port that was added after the project's first session may be the agent's, so only such a port needs approval. */
export function addedPortPowers(folder: string, listed: string[]): Approval[] {
  const key = folderKey(folder);
  const { publishedPorts: known, ports: answers } = recall(key);
  const original = known ?? (answers ? [] : listed);
  if (!known) remember(key, { publishedPorts: original });
  return listed.filter((port) => !original.includes(port)).map((port) => ({ kind: 'port', port }));
}
