export const QUEUE_TABLES = `
CREATE TABLE runs (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  cause TEXT NOT NULL,
  source TEXT NOT NULL,
  title TEXT NOT NULL,
  uniqueKey TEXT UNIQUE,
  launch TEXT NOT NULL,
  workspaceKey TEXT AS (launch ->> 'key'),
  lane TEXT,
  startsAfresh INTEGER,
  -- A retry keeps the place of the run that it repeats.
  place INTEGER,
  -- Queued, with no earlier run of its lane unfinished.
  isNext INTEGER NOT NULL DEFAULT 0,
  owner TEXT,
  notBefore INTEGER NOT NULL DEFAULT 0,
  postponements INTEGER NOT NULL DEFAULT 0,
  retries INTEGER NOT NULL,
  retryOf INTEGER,
  timeoutMs INTEGER NOT NULL,
  model TEXT,
  state TEXT NOT NULL,
  conversationId TEXT,
  queuedAt INTEGER NOT NULL,
  startedAt INTEGER,
  endedAt INTEGER,
  inputTokens INTEGER,
  cachedInputTokens INTEGER,
  outputTokens INTEGER,
  declined TEXT,
  error TEXT,
  answer TEXT,
  prompt TEXT NOT NULL
) STRICT;
CREATE INDEX nextRuns ON runs (place) WHERE isNext;
CREATE INDEX unfinishedRuns ON runs (lane, place) WHERE endedAt IS NULL;
CREATE INDEX runningRuns ON runs (owner) WHERE state = 'running';
CREATE INDEX runsBySource ON runs (source, id);
CREATE INDEX runsByWorkspace ON runs (workspaceKey, id);
CREATE INDEX runsByState ON runs (state, id);

-- The conversation that a lane's runs share.
CREATE TABLE lanes (name TEXT PRIMARY KEY, conversationId TEXT NOT NULL UNIQUE) STRICT;
`;

export const RUN_CONTROLS = `
ALTER TABLE runs ADD COLUMN isFinal INTEGER;
ALTER TABLE runs ADD COLUMN outages INTEGER;
-- Its owner is to stop it.
ALTER TABLE runs ADD COLUMN isCancelling INTEGER;
CREATE INDEX cancellingRuns ON runs (owner) WHERE isCancelling AND endedAt IS NULL;
`;
