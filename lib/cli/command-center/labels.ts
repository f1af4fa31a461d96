import path from 'node:path';
import { oneLine } from '../../system/printable.ts';
import { recallAll, recallIfWhole, type WorkspaceMemory } from '../../workspace/memory.ts';

const LONGEST_PREFIX = 16;

/**
 * The Command Center groups its rows by folder, so each workspace gets a made-up one, such as `/[shop]`. A real path
 * would not do: workspaces share paths, and the TUI could read a project's settings at that path on the host.
 */
export class Labels {
  readonly #byKey = new Map<string, string>();

  /** A workspace keeps its label, which no other has. */
  of(key: string): string {
    const known = this.#byKey.get(key);
    if (known) return known;
    const name = distinctName(recallIfWhole(key));
    let label = labelFor(name);
    for (let count = 2; this.keyOf(label) !== undefined; count++) label = labelFor(`${name} ${count}`);
    this.#byKey.set(key, label);
    return label;
  }

  keyOf(label: unknown): string | undefined {
    return [...this.#byKey].find(([, one]) => one === label)?.[0];
  }
}

/** What goes before each title, since only some of the TUI's groupings show the folder. It leaves room for the title. */
export function prefixFor(label: string): string {
  const letters = [...label.slice(2, -1)];
  if (letters.length > LONGEST_PREFIX) letters.splice(LONGEST_PREFIX / 2 - 1, letters.length - LONGEST_PREFIX + 1, '…');
  return `${letters.join('')}: `;
}

/** The label is one name in the root folder, whatever the workspace is called: its slashes become a look-alike. */
export function labelFor(name: string): string {
  return `/[${oneLine(name).replaceAll('/', '\u2215').toWellFormed()}]`;
}

/** Two projects of one name are told apart by the folders that they are in. */
function distinctName({ name = '?', request }: WorkspaceMemory): string {
  const location = request?.workspace ?? '';
  const isShared = recallAll().some((other) => other.name === name && other.request?.workspace !== location);
  return isShared && path.isAbsolute(location) ? `${name} in ${path.basename(path.dirname(location))}` : name;
}
