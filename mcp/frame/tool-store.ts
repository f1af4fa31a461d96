import { Store } from '../../lib/store/database.ts';
import { Failure } from '../../lib/system/errors.ts';
import { statePath } from '../../lib/system/paths.ts';
import { answersKey } from '../../lib/workspace/memory.ts';
import type { PackHost } from './tool.ts';

export const HOUR_MS = 3_600_000;

/** Entry N takes the database from format N to N + 1. Once released, an entry never changes: add another. */
const MIGRATIONS = [
  `
CREATE TABLE notes (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  project TEXT NOT NULL,
  name TEXT NOT NULL,
  foldedName TEXT NOT NULL,
  color TEXT NOT NULL,
  x INTEGER,
  y INTEGER,
  -- Among the project's notes, the one last made, changed or opened has the highest.
  layer INTEGER NOT NULL,
  createdAt INTEGER NOT NULL,
  updatedAt INTEGER NOT NULL,
  text TEXT NOT NULL,
  previousText TEXT
) STRICT;
CREATE INDEX notesByLayer ON notes (project, layer);

CREATE TABLE transmissions (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  project TEXT NOT NULL,
  workspace TEXT NOT NULL,
  createdAt INTEGER NOT NULL,
  sender TEXT NOT NULL,
  callsign TEXT NOT NULL,
  priority TEXT NOT NULL,
  message TEXT NOT NULL
) STRICT;
CREATE INDEX transmissionsByCallsign ON transmissions (callsign);
CREATE INDEX transmissionsByAge ON transmissions (createdAt);

CREATE TABLE inbox (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  project TEXT NOT NULL,
  workspace TEXT NOT NULL,
  conversationId TEXT,
  kind TEXT NOT NULL,
  state TEXT NOT NULL DEFAULT 'open',
  createdAt INTEGER NOT NULL,
  closedAt INTEGER,
  -- The process in which an agent waits for the reply.
  waiter TEXT,
  text TEXT NOT NULL,
  -- The rest of a report, as JSON.
  details TEXT NOT NULL,
  reply TEXT
) STRICT;
CREATE INDEX inboxByProject ON inbox (project, kind, createdAt, state);
CREATE INDEX inboxByClosing ON inbox (closedAt);

CREATE TABLE cups (
  cooler TEXT NOT NULL,
  -- The holder: a process, a session in it, and a conversation in that.
  owner TEXT NOT NULL,
  session TEXT NOT NULL,
  conversationId TEXT NOT NULL,
  count INTEGER NOT NULL,
  expiresAt INTEGER NOT NULL,
  PRIMARY KEY (cooler, session, conversationId)
) STRICT;
`,
];

export const toolStoreFile = (): string => statePath('tools.sqlite');

/** Keeps the packs' database open while `work` runs. */
export async function withToolStore<Result>(work: (store: Store) => Result | Promise<Result>): Promise<Result> {
  const store = new Store(toolStoreFile(), MIGRATIONS);
  try {
    return await work(store);
  } finally {
    store.close();
  }
}

/** The key under which notes and messages are stored. All worktrees of a repository share one. */
export function projectKey({ workspace }: PackHost): string {
  return answersKey(workspace.key);
}

export function quotaFailure(message: string, fix: string): Failure {
  return new Failure('agent-limit', message, { fix });
}
