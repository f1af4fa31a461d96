/** Codex's commands that manage its own settings. They touch no project, and run on the host. */
export const HOST_COMMANDS = ['login', 'logout', 'mcp', 'plugin', 'features', 'help'];

/** Codex's commands that can work through a bridge. */
export const BRIDGED_COMMANDS = ['fork', 'queue', 'archive', 'unarchive', 'delete'];

/** Codex's commands that would work on the host's files. */
export const UNBRIDGED_COMMANDS = ['sandbox', 'apply', 'cloud', 'debug', 'app-server', 'exec-server', 'remote-control'];
