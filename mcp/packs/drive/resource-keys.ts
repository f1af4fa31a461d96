export interface KeyedFile {
  id: string;
  resourceKey?: string;
  shortcutDetails?: { targetId: string; targetResourceKey?: string };
}

/** A file that is shared by link may open only with its resource key, so a session keeps the keys that it sees. */
export class ResourceKeys {
  readonly #keys = new Map<string, string>();

  learn({ id, resourceKey, shortcutDetails: shortcut }: KeyedFile): void {
    if (resourceKey) this.#keys.set(id, resourceKey);
    if (shortcut?.targetResourceKey) this.#keys.set(shortcut.targetId, shortcut.targetResourceKey);
  }

  headersFor(ids: (string | undefined)[]): Record<string, string | undefined> {
    const pairs = ids.flatMap((id) => (id && this.#keys.has(id) ? `${id}/${this.#keys.get(id)}` : []));
    return { 'x-goog-drive-resource-keys': pairs.join(',') || undefined };
  }
}
