import type { Fields } from '../../../lib/system/fields.ts';

/** The named texts of a search result, without the thumbnails and tracking links that are most of it. */
export function shortened<Name extends string>(fields: Fields, names: readonly Name[]): Partial<Record<Name, string>> {
  const textOf = (name: string, value: unknown): string | undefined =>
    typeof value === 'string' ? value.slice(0, name === 'link' ? 2048 : 600) : undefined;
  return Object.fromEntries(names.map((name) => [name, textOf(name, fields[name])])) as Partial<Record<Name, string>>;
}
