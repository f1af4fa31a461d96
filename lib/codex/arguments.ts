import { parseArgs } from 'node:util';
import { usageFailure } from '../system/errors.ts';
import { hostPath } from '../system/paths.ts';
import { confinedPath } from '../workspace/host-paths.ts';
import { SANDBOX_MODES, type SandboxMode } from './sandbox-modes.ts';

/** Codex's options that take a value, and that we act on. */
export const VALUE_OPTIONS = {
  config: { type: 'string', short: 'c' },
  enable: { type: 'string' },
  disable: { type: 'string' },
  sandbox: { type: 'string', short: 's' },
  'ask-for-approval': { type: 'string', short: 'a' },
  cd: { type: 'string', short: 'C' },
  'add-dir': { type: 'string' },
  model: { type: 'string', short: 'm' },
  'local-provider': { type: 'string' },
  profile: { type: 'string', short: 'p' },
  image: { type: 'string', short: 'i' },
  'output-last-message': { type: 'string', short: 'o' },
  'output-schema': { type: 'string' },
  'thread-source': { type: 'string' },
} as const;

/** Codex's SDK begins with this older name of `--json`, and knows none of our options. */
export const SDK_OPTION = '--experimental-json';

const ELSEWHERE = ['remote', 'remote-auth-token-env', 'cloud', 'worktree'];

/** The user's arguments for Codex, sorted by who has to act on them now that Codex is split in two. */
export interface CodexArguments {
  /** The arguments for the app-server. */
  configArgs: string[];
  /** The arguments for the TUI or `codex exec`. */
  clientArgs: string[];
  /** The folders of `--add-dir`, which are paths in the workspace. */
  addedDirectories: string[];
  sandbox?: SandboxMode;
  approvalPolicy?: string;
  workdir?: string;
  profile?: string;
  model?: string;
  /** Codex's own `--oss`, which means the same as ours. */
  isOss?: boolean;
  localProvider?: string;
  isFromSdk?: boolean;
}

export function sortCodexArguments(args: string[]): CodexArguments {
  const sorted: CodexArguments = { configArgs: [], clientArgs: [], addedDirectories: [] };
  const { tokens } = parseArgs({ args, options: VALUE_OPTIONS, strict: false, tokens: true });
  for (const token of tokens) {
    if (token.kind !== 'option') {
      sorted.clientArgs.push(token.kind === 'positional' ? token.value : '--');
      continue;
    }
    const { name, rawName, value } = token;
    if (ELSEWHERE.includes(name))
      throw usageFailure(`Codex's ${rawName} would take it out of the workspace.`, 'Leave it out.');
    if (!Object.hasOwn(VALUE_OPTIONS, name)) sortOther(sorted, rawName, value);
    else if (value === undefined) throw usageFailure(`Codex's ${rawName} needs a value.`);
    else sortKnown(sorted, name as keyof typeof VALUE_OPTIONS, value);
  }
  return sorted;
}

function sortKnown(sorted: CodexArguments, name: keyof typeof VALUE_OPTIONS, value: string): void {
  switch (name) {
    case 'config':
    case 'enable':
    case 'disable':
      sorted.configArgs.push(`--${name}=${value}`);
      break;
    case 'sandbox':
      sorted.sandbox = SANDBOX_MODES.find((mode) => mode === value);
      if (!sorted.sandbox)
        throw usageFailure(`--sandbox cannot be ${value}.`, `Use one of ${SANDBOX_MODES.join(', ')}.`);
      break;
    case 'ask-for-approval':
      sorted.approvalPolicy = value;
      break;
    case 'cd':
      sorted.workdir = value;
      break;
    case 'add-dir':
      sorted.addedDirectories.push(value);
      break;
    case 'profile':
      sorted.profile = value;
      break;
    case 'local-provider':
      sorted.localProvider = value;
      break;
    case 'model':
      sorted.model = value;
      sorted.clientArgs.push(`--model=${value}`);
      break;
    case 'thread-source':
      sorted.clientArgs.push(`--${name}=${value}`);
      break;
    default:
      for (const file of name === 'image' ? value.split(',') : [value]) {
        confinedPath(file);
        // These are files on the host, and the client does not start in the user's folder.
        sorted.clientArgs.push(`--${name}=${hostPath(file)}`);
      }
  }
}

function sortOther(sorted: CodexArguments, rawName: string, value: string | undefined): void {
  if (rawName === '--yolo' || rawName === '--dangerously-bypass-approvals-and-sandbox') {
    Object.assign(sorted, { sandbox: 'danger-full-access', approvalPolicy: 'never' });
  } else if (rawName === '--oss') {
    sorted.isOss = true;
  } else if (rawName === SDK_OPTION) {
    sorted.isFromSdk = true;
    sorted.clientArgs.push('--json');
  } else if (rawName === '--search') {
    sorted.configArgs.push('--config=web_search="live"');
  } else if (rawName !== '--skip-git-repo-check') {
    sorted.clientArgs.push(value === undefined ? rawName : `${rawName}=${value}`);
  }
}
