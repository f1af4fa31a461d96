import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { readRecord, writeRecord } from '../../store/stored.ts';
import type { ExchangePlan } from './plan.ts';
import type { GitSettings } from './settings.ts';
import type { Items } from './snapshot.ts';

interface Stored {
  id: string;
  base: [string, string][];
  settings: GitSettings;
  userIndex?: string;
}

/** An item that is about to be written, and the side that gets it last. */
type Pending = [key: string, value: string | null, side: 'host' | 'workspace'];

const FORMAT = { version: 1, isWhole: ({ base }: { base?: unknown }): boolean => Array.isArray(base) };
const PENDING_FORMAT = { version: 1, isWhole: ({ pending }: { pending?: unknown }): boolean => Array.isArray(pending) };

/** What the two sides of one repository last agreed on. */
export class Ledger {
  /** Also in the workspace's git config. A repository without it is new, so its missing refs are not deletions. */
  id: string;
  base: Items;
  settings: GitSettings;
  /** The tree that the user last staged on the host. */
  userIndex: string | undefined;
  readonly #file: string;

  constructor(file: string) {
    const read = readRecord<Stored>(`${file}.json`, FORMAT);
    // A damaged ledger loses nothing: the host's values then stand, and the workspace's get kept refs.
    const stored = read === 'damaged' ? undefined : read;
    this.#file = file;
    this.id = stored?.id ?? '';
    this.base = new Map(stored?.base);
    this.settings = stored?.settings ?? {};
    this.userIndex = stored?.userIndex;
  }

  startOver(base: Items): void {
    Object.assign(this, { id: randomUUID(), base: new Map(base), settings: {}, userIndex: undefined });
    this.save();
  }

  /** Records a plan before it is applied, so that a kill half-way is not later taken for work on both sides. */
  announce({ agreed }: ExchangePlan, workspace: Items): void {
    const pending = [...agreed].map(([key, value]): Pending => [
      key,
      value ?? null,
      workspace.get(key) === value ? 'host' : 'workspace',
    ]);
    if (pending.length > 0) writeRecord(`${this.#file}.pending.json`, PENDING_FORMAT, { pending });
  }

  /** Adds to the base whatever an interrupted exchange did write. */
  recover(sides: Record<Pending[2], Items>): void {
    const read = readRecord<{ pending: Pending[] }>(`${this.#file}.pending.json`, PENDING_FORMAT);
    if (typeof read !== 'object') return;
    for (const [key, value, side] of read.pending) if ((sides[side].get(key) ?? null) === value) this.agree(key, value);
    this.save();
  }

  agree(key: string, value: string | null | undefined): void {
    if (value == null) this.base.delete(key);
    else this.base.set(key, value);
  }

  save(): void {
    const { id, base, settings, userIndex } = this;
    writeRecord<Stored>(`${this.#file}.json`, FORMAT, { id, base: [...base], settings, userIndex });
    rmSync(`${this.#file}.pending.json`, { force: true });
  }
}
