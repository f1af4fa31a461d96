export const MONITOR_TABLES = `
CREATE TABLE monitors (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  folder TEXT NOT NULL UNIQUE,
  -- How it runs, or ran last.
  plan TEXT NOT NULL,
  -- How the service is to run it.
  savedPlan TEXT,
  -- The process that watches the folder, if that is still alive.
  owner TEXT,
  -- The globs of the last complete scan.
  scannedGlobs TEXT,
  -- When the globs were chosen. What they add from before then is not news.
  chosenAt INTEGER NOT NULL,
  -- When the agent's latest commands ran.
  spells TEXT NOT NULL DEFAULT '[]',
  waitingFiles INTEGER NOT NULL DEFAULT 0,
  problem TEXT
) STRICT;

-- Each file as it was when its last event was queued.
CREATE TABLE seenFiles (
  monitor INTEGER NOT NULL REFERENCES monitors ON DELETE CASCADE,
  directory TEXT NOT NULL,
  name TEXT NOT NULL,
  stamp TEXT NOT NULL,
  PRIMARY KEY (monitor, directory, name)
) STRICT, WITHOUT ROWID;
`;
