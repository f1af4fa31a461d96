export const MONITOR_TABLES = `
CREATE TABLE monitors (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  folder TEXT NOT NULL UNIQUE,
  launch TEXT NOT NULL,
  settings TEXT NOT NULL,
  -- The service runs it.
  isSaved INTEGER NOT NULL DEFAULT 0,
  -- The process that watches the folder, if it is still alive.
  owner TEXT,
  -- The globs that seenFiles was filled with. NULL before the first scan.
  scope TEXT,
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
