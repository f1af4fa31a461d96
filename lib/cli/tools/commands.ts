import { packCandidates, type SettingName } from '../../settings/table.ts';
import type { Command } from '../commands.ts';
import { OF_RUNS, without } from '../used-settings.ts';

const OF_CHOICE: SettingName[] = ['tools', 'research-tools', 'mcp-config', 'mcp-scripts'];

const OF_PACKS = {
  mostOperands: Infinity,
  completes: Array.from({ length: 20 }, () => packCandidates),
  worktree: 'ignores',
} as const;

const LIST: Command = {
  ...OF_PACKS,
  usage: 'tools list [PACK]',
  settings: OF_CHOICE,
  describe: "List the packs and your own servers, or one pack's tools",
  options: ['json'],
  mostOperands: 1,
  completes: [packCandidates],
  load: () => import('./list.ts'),
};

export const TOOLS_COMMAND: Command = {
  ...LIST,
  usage: 'tools COMMAND',
  describe: 'Tool packs: list, enable, disable, auth, check, log',
  subcommands: new Map(
    Object.entries<Command>({
      list: LIST,
      enable: {
        ...OF_PACKS,
        usage: 'tools enable PACK...',
        settings: ['tools-venv'],
        describe: 'Give these packs, or all, to every session',
        load: async () => ({ run: (await import('./switch.ts')).enable }),
      },
      disable: {
        ...OF_PACKS,
        usage: 'tools disable PACK...',
        describe: 'Undo that, and keep their keys',
        load: async () => ({ run: (await import('./switch.ts')).disable }),
      },
      auth: {
        ...OF_PACKS,
        usage: 'tools auth PACK',
        describe: "Ask for a pack's keys, or read NAME=value lines from stdin; then sign in",
        options: ['remove'],
        completes: [packCandidates],
        load: () => import('./auth.ts'),
      },
      check: {
        ...OF_PACKS,
        usage: 'tools check [PACK...]',
        settings: [...OF_CHOICE, 'tools-venv'],
        describe: 'Say what each pack lacks, with no paid call',
        options: ['json'],
        load: () => import('./check.ts'),
      },
      log: {
        usage: 'tools log',
        describe: 'List what agents sent, deleted or scheduled, and what was refused',
        options: ['json', 'limit'],
        mostOperands: 0,
        worktree: 'ignores',
        load: () => import('./log.ts'),
      },
    }),
  ),
};

export const MCP_COMMAND: Command = {
  usage: 'mcp PACK...|all',
  settings: without(OF_RUNS, 'tools', 'research-tools'),
  describe: 'Serve tool packs to any MCP client over stdio',
  remark: "`mcp add`, `list` and the like are Codex's.",
  mostOperands: Infinity,
  completes: OF_PACKS.completes,
  load: () => import('./mcp.ts'),
};

/** After `mcp`, these are Codex's own. */
export const CODEX_MCP_COMMANDS = ['add', 'list', 'get', 'remove', 'login', 'logout', 'help'];
