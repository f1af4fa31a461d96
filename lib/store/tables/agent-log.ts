export const AGENT_LOG_TABLES = `
CREATE TABLE agentLog (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  at INTEGER NOT NULL,
  workspaceKey TEXT NOT NULL,
  workspace TEXT NOT NULL,
  conversationId TEXT,
  tool TEXT NOT NULL,
  subject TEXT NOT NULL,
  input TEXT NOT NULL,
  refusal TEXT,
  earlyRunAt INTEGER
) STRICT;
CREATE INDEX agentLogByTime ON agentLog (workspaceKey, at);
`;
