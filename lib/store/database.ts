import type Sqlite from 'better-sqlite3';
import { existsSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { warn } from '../system/dialog.ts';
import { Failure, messageOf } from '../system/errors.ts';
import { saving } from '../system/files.ts';
import { ifPossible } from '../system/if-possible.ts';
import { hostPath, statePath } from '../system/paths.ts';
import { quote } from '../system/quote.ts';
import { checkLog, damagedStore, storeFault } from './database-faults.ts';
import { MIGRATIONS } from './schema.ts';
import { newerFormat } from './stored.ts';

const BUSY_LIMIT_MS = 30_000;
const CHECKPOINT_AFTER_MS = 1000;
const CHECKPOINT_LIMIT_MS = 10_000;
const CHECKPOINT_PAUSE_MS = 10;

export const automationFile = (): string => statePath('automation.sqlite');

/** A SQLite database that any number of our processes share, by default automation's. Undefined binds as NULL. */
export class Store {
  readonly file: string;
  readonly #database: Sqlite.Database;
  readonly #statements = new Map<string, Sqlite.Statement>();
  /** How many rows this connection had changed at its last checkpoint. */
  #checkpointed = 0;
  #checkpointTimer: NodeJS.Timeout | undefined;

  constructor(file = automationFile(), migrations = MIGRATIONS) {
    this.file = file;
    checkLog(file);
    // SQLite gives its side files the database's own mode. Only SQLite may open a database that exists, because
    // closing any descriptor of it drops this process's locks.
    if (!existsSync(file)) saving(file, () => writeFileSync(file, '', { flag: 'a', mode: 0o600 }));
    this.#database = openDatabase(file);
    try {
      this.#database.pragma('journal_mode = WAL');
      // What has been accepted survives a power cut, not only a crash.
      this.#database.pragma('synchronous = FULL');
      this.#database.pragma('foreign_keys = ON');
      this.#migrate(migrations);
    } catch (error) {
      this.#database.close();
      throw storeFault(error, file);
    }
  }

  get<Row>(sql: string, ...values: unknown[]): Row | undefined {
    return this.#explaining(() => this.#prepare(sql).get(...values) as Row | undefined);
  }

  /** For a query that always gives a row, such as a count. */
  one<Row>(sql: string, ...values: unknown[]): Row {
    return this.get(sql, ...values) as Row;
  }

  all<Row>(sql: string, ...values: unknown[]): Row[] {
    return this.#explaining(() => this.#prepare(sql).all(...values) as Row[]);
  }

  run(sql: string, ...values: unknown[]): Sqlite.RunResult {
    this.#checkpointSoon();
    return this.#explaining(() => this.#prepare(sql).run(...values));
  }

  /** Runs `work` as one change, with no other writer in between. Transactions may be nested. */
  transaction<Result>(work: () => Result): Result {
    this.#checkpointSoon();
    return this.#explaining(() => this.#database.transaction(work).immediate());
  }

  /** Reads every page, and throws if one is damaged. */
  verify(): void {
    const verdict = this.#explaining(() => String(this.#database.pragma('quick_check(1)', { simple: true })));
    if (verdict !== 'ok') throw damagedStore(this.file, verdict.split('\n').at(-1) ?? verdict);
  }

  /** SQLite itself makes a checkpoint only for the last connection, and the service's stays open. */
  close(): void {
    if (!this.#database.open) return;
    clearTimeout(this.#checkpointTimer);
    try {
      const deadline = performance.now() + CHECKPOINT_LIMIT_MS;
      while (!this.#checkpoint()) {
        if (performance.now() > deadline) throw new Error('Another program keeps the database locked.');
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, CHECKPOINT_PAUSE_MS);
      }
    } catch (error) {
      warn(`The change is saved, but so far only in ${this.file}-wal, so keep that file. ${messageOf(error)}`);
    } finally {
      this.#database.close();
    }
  }

  /**
   * Moves this connection's changes from the log into the database itself, and empties the log: what is left of a log
   * that was cut short would be played over newer pages. False if another connection is in the way just now.
   */
  #checkpoint(): boolean {
    const changes = this.#prepare('SELECT total_changes()').pluck().get() as number;
    if (changes === this.#checkpointed) return true;
    this.#database.pragma('busy_timeout = 0');
    try {
      if (this.#database.pragma('wal_checkpoint(TRUNCATE)', { simple: true }) !== 0) return false;
      this.#checkpointed = changes;
      return true;
    } finally {
      this.#database.pragma(`busy_timeout = ${BUSY_LIMIT_MS}`);
    }
  }

  /** A connection that stays open needs checkpoints before `close`. One serves all the changes of a busy second. */
  #checkpointSoon(): void {
    this.#checkpointTimer ??= setTimeout(() => {
      this.#checkpointTimer = undefined;
      if (this.#database.open && ifPossible(() => this.#checkpoint()) === false) this.#checkpointSoon();
    }, CHECKPOINT_AFTER_MS).unref();
  }

  #explaining<Result>(work: () => Result): Result {
    try {
      return work();
    } catch (error) {
      throw storeFault(error, this.file);
    }
  }

  #prepare(sql: string): Sqlite.Statement {
    const statement = this.#statements.get(sql) ?? this.#database.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }

  #migrate(migrations: string[]): void {
    const version = (): number => this.#database.pragma('user_version', { simple: true }) as number;
    if (version() > migrations.length) throw newerFormat(this.file, version());
    if (version() === migrations.length) return;
    this.transaction(() => {
      for (const migration of migrations.slice(version())) this.#database.exec(migration);
      this.#database.pragma(`user_version = ${migrations.length}`);
    });
    // A new table changes no row, but needs a checkpoint too.
    this.#checkpointed = -1;
  }
}

/** The native part loads here, and is missing after an install without scripts or a change of Node.js. */
function openDatabase(file: string): Sqlite.Database {
  const require = createRequire(import.meta.url);
  const Database = require('better-sqlite3') as typeof Sqlite;
  try {
    return new Database(file, { timeout: BUSY_LIMIT_MS });
  } catch (cause) {
    if (cause instanceof Database.SqliteError) throw storeFault(cause, file);
    const prefix = hostPath(require.resolve('better-sqlite3/package.json'), '../../..');
    throw new Failure('no-sqlite', `SQLite is not built for Node.js ${process.versions.node}.`, {
      fix: `Run: npm rebuild better-sqlite3 --prefix ${quote(prefix)}`,
      cause,
    });
  }
}
