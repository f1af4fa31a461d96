export const TRIGGER_TABLES = `
CREATE TABLE triggers (
  id TEXT PRIMARY KEY,
  workspaceKey TEXT NOT NULL,
  -- The first slot that has no record yet, and what the clock said when that was worked out.
  nextDueAt INTEGER,
  plannedAt INTEGER NOT NULL,
  -- The extra run of fire_on_reload is still to be queued.
  owesRun INTEGER NOT NULL,
  lastFiredAt INTEGER,
  definition TEXT NOT NULL
) STRICT;

-- The processes that fire triggers: those of one workspace, or as the service, all.
CREATE TABLE schedulers (
  owner TEXT NOT NULL,
  workspaceKey TEXT,
  version TEXT NOT NULL,
  startedAt INTEGER NOT NULL,
  beatAt INTEGER NOT NULL
) STRICT;
`;
