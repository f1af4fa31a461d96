import type { Store } from '../../../lib/store/database.ts';
import { Failure, usageFailure } from '../../../lib/system/errors.ts';
import { foldText, scorerFor } from '../../frame/fuzzy.ts';
import { quotaFailure } from '../../frame/tool-store.ts';

export const MOST_NOTES = 1000;
export const MOST_ACTIVE = 20;
export const NAME_CHARACTERS = 100;
const ID = /^note-(\d{1,15})$/i;

export interface Note {
  id: number;
  name: string;
  color: string;
  x: number | null;
  y: number | null;
  createdAt: number;
  updatedAt: number;
  text: string;
  previousText: string | null;
}

interface Position {
  x?: number;
  y?: number;
}

export function idOf({ id }: Note): string {
  return `note-${id}`;
}

/** One project's notes. */
export class Notes {
  readonly #store: Store;
  readonly #project: string;

  constructor(store: Store, project: string) {
    this.#store = store;
    this.#project = project;
  }

  create({ text, name, color, x, y }: Position & { text: string; name?: string; color: string }): Note {
    return this.#store.transaction(() => {
      if (this.count() >= MOST_NOTES) {
        throw quotaFailure(`This project has ${MOST_NOTES} notes, which is the limit.`, 'Reuse or delete one.');
      }
      if (name && ID.test(name)) throw usageFailure(`The name "${name}" looks like an id.`, 'Choose another.');
      const [taken] = name ? this.#named(name) : [];
      if (taken) throw usageFailure(`${idOf(taken)} is named "${taken.name}".`, 'Update it, or choose another name.');
      const title = name || (text.trim().split(/[\r\n]/)[0] ?? '').slice(0, NAME_CHARACTERS).trim().toWellFormed();
      const { lastInsertRowid: id } = this.#store.run(
        `INSERT INTO notes (project, name, foldedName, color, x, y, layer, createdAt, updatedAt, text)
         VALUES (@project, @title, @folded, @color, @x, @y, 0, @now, @now, @text)`,
        { project: this.#project, title, folded: foldText(title), color, x, y, now: Date.now(), text },
      );
      return this.open(`note-${id}`);
    });
  }

  /** Finds a note by id, else by name. */
  get(reference: string): Note {
    const id = ID.exec(reference)?.[1];
    const found = id ? this.#select('AND id = ?', Number(id)) : this.#named(reference);
    const [note] = found;
    if (note && found.length === 1) return note;
    if (note) {
      const ids = found.slice(0, 20).map(idOf).join(', ');
      throw usageFailure(`${found.length} notes are named "${reference}": ${ids}.`, 'Give the id of one.');
    }
    const score = scorerFor(reference);
    const near = id ? [] : this.#store.all<Note>('SELECT id, name FROM notes WHERE project = ?', this.#project);
    const names = near
      .map((other) => ({ other, similarity: score(other.name) }))
      .filter(({ similarity }) => similarity >= 0.5)
      .sort((first, second) => second.similarity - first.similarity)
      .slice(0, 5)
      .map(({ other }) => `${idOf(other)} (${JSON.stringify(other.name)})`);
    throw new Failure('no-note', `This project has no note "${reference}".`, {
      fix: names.length > 0 ? `Close to it: ${names.join(', ')}.` : 'Use search_notes or list_saved_notes.',
    });
  }

  /** `rewrite` runs inside the transaction, so that two agents that append at once lose nothing. */
  update(reference: string, rewrite: (text: string) => string): Note {
    return this.#store.transaction(() => {
      const note = this.get(reference);
      this.#store.run(
        'UPDATE notes SET previousText = text, text = @text, updatedAt = @now WHERE id = @id AND text != @text',
        { text: rewrite(note.text), now: Date.now(), id: note.id },
      );
      return this.open(idOf(note));
    });
  }

  /** Puts a note on top, which makes it active. */
  open(reference: string, { x, y }: Position = {}): Note {
    const note = this.get(reference);
    this.#store.run(
      `UPDATE notes SET x = coalesce(@x, x), y = coalesce(@y, y),
         layer = (SELECT max(layer) + 1 FROM notes WHERE project = @project) WHERE id = @id`,
      { x, y, project: this.#project, id: note.id },
    );
    return this.get(idOf(note));
  }

  remove(reference: string): Note {
    const note = this.get(reference);
    this.#store.run('DELETE FROM notes WHERE id = ?', note.id);
    return note;
  }

  active(): Note[] {
    return this.#select('ORDER BY layer DESC LIMIT ?', MOST_ACTIVE);
  }

  /** All notes, oldest first, so that a note made or opened between two pages moves no other. */
  saved(offset = 0, limit = MOST_NOTES): Note[] {
    return this.#select('ORDER BY id LIMIT ? OFFSET ?', limit, offset);
  }

  count(): number {
    const sql = 'SELECT count(*) AS count FROM notes WHERE project = ?';
    return this.#store.one<{ count: number }>(sql, this.#project).count;
  }

  #named(name: string): Note[] {
    return this.#select('AND foldedName = ?', foldText(name));
  }

  #select(rest: string, ...values: unknown[]): Note[] {
    return this.#store.all<Note>(`SELECT * FROM notes WHERE project = ? ${rest}`, this.#project, ...values);
  }
}
