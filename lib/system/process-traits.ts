import { readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { ifPossible } from './if-possible.ts';

/** What this process hands to its children, besides variables and a folder. */
export function inheritedTraits(): unknown[] {
  const namespaces = ['net', 'mnt', 'pid', 'user'].map((kind) =>
    ifPossible(() => readlinkSync(`/proc/self/ns/${kind}`)),
  );
  const identity = [process.getuid?.(), process.getgid?.(), process.getgroups?.().toSorted((a, b) => a - b)];
  return [hostname(), process.execPath, process.umask(), identity, namespaces];
}
