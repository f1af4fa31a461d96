// Reads the values of Docker's `--mount` and `--volume`. A relative source counts from `base`.
import { hostPath } from '../../system/paths.ts';
import type { Bind } from '../../workspace/binds.ts';

export function parseMount(mount: string, base: string): Bind {
  const valueOf = (...keys: string[]): string | undefined => mountValues(mount, ...keys).at(-1);
  const isReadOnly = ['', 'true', '1'].includes(valueOf('readonly', 'ro') ?? 'false');
  return bindOf(valueOf('source', 'src'), valueOf('target', 'destination', 'dst'), isReadOnly, base);
}

export function parseVolume(volume: string, base: string): Bind {
  const [source, target, options = ''] = volume.split(':');
  if (target === undefined) return bindOf('', source, false, base);
  return bindOf(source, target, options.split(',').includes('ro'), base);
}

/** A named volume has no source on the host, but its target is taken all the same. */
export function bindOf(source = '', target = '', isReadOnly: boolean, base: string): Bind {
  return { source: /^[./]/.test(source) ? hostPath(base, source) : '', target, isReadOnly };
}

/** The values that a `--mount` gives to these keys. It is comma-separated `key=value` fields, quoted as in CSV. */
export function mountValues(mount: string, ...keys: string[]): string[] {
  return [...mount.matchAll(/"((?:[^"]|"")*)"|[^,]+/g)].flatMap(([all, quoted]) => {
    const [key = '', ...value] = (quoted?.replaceAll('""', '"') ?? all).split('=');
    return keys.includes(key.trim().toLowerCase()) ? value.join('=') : [];
  });
}
