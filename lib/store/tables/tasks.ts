export const TASK_TABLES = `
CREATE TABLE tasks (
  id TEXT PRIMARY KEY,
  name TEXT NOT NULL,
  -- The name that the attempts at one prompt share.
  batch TEXT,
  createdAt INTEGER NOT NULL,
  closedAt INTEGER,
  closedAs TEXT,
  machine TEXT NOT NULL DEFAULT 'none',
  -- Its machine could not be stopped or removed, and is tried again at this time.
  tidyAt INTEGER NOT NULL DEFAULT 0,
  progress TEXT NOT NULL DEFAULT '{}',
  definition TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX openTasks ON tasks (name) WHERE closedAt IS NULL;
CREATE INDEX tasksByName ON tasks (name);
CREATE INDEX tasksByBatch ON tasks (batch);
CREATE INDEX nextTaskRuns ON runs (place) WHERE isNext AND cause = 'task';
`;
