import { type Fields, fieldsOf, isFields, listOf } from '../../system/fields.ts';
import { type WorkspacePath, workspacePath } from '../../system/paths.ts';
import { isShellName } from '../../system/quote.ts';

type Check = (value: unknown) => boolean;
type Checks = Record<string, Check>;

const isText: Check = (value) => typeof value === 'string';
const isName: Check = (value) => typeof value === 'string' && /^\w[\w.:/@-]{0,127}$/.test(value);
const isFlag: Check = (value) => typeof value === 'boolean';
const isCount: Check = (value) => Number.isSafeInteger(value) && Number(value) >= 0;
const isSeconds: Check = (value) => typeof value === 'number' && value > 0 && value < 1e9;
const isTexts: Check = (value) => Array.isArray(value) && value.every(isText);
const isVariable: Check = (value) => typeof value === 'string' && isShellName(value);
const oneOf = (...choices: unknown[]): Check => choices.includes.bind(choices);

/** Settings that are chosen for one model, and make no sense with another. */
export const MODEL_KEYS: Checks = {
  model: isName,
  review_model: isName,
  model_reasoning_effort: isName,
  plan_mode_reasoning_effort: isName,
  model_reasoning_summary: oneOf('auto', 'concise', 'detailed', 'none'),
  model_verbosity: oneOf('low', 'medium', 'high'),
  model_context_window: isCount,
  model_auto_compact_token_limit: isCount,
};

/** No key here or above may name a file, a program, an address or a permission: Codex acts on them on the host. */
export const PROMPT_KEYS: Checks = {
  instructions: isText,
  developer_instructions: isText,
  compact_prompt: isText,
  personality: oneOf('none', 'friendly', 'pragmatic'),
  project_doc_max_bytes: isCount,
  tool_output_token_limit: isCount,
};

const SERVER_KEYS: Checks = {
  command: isText,
  args: isTexts,
  cwd: isText,
  env: (value) => isFields(value) && Object.entries(value).every(([name, text]) => isVariable(name) && isText(text)),
  env_vars: (value) => Array.isArray(value) && value.every(isVariable),
  enabled: isFlag,
  required: isFlag,
  startup_timeout_sec: isSeconds,
  tool_timeout_sec: isSeconds,
  enabled_tools: isTexts,
  disabled_tools: isTexts,
};

export interface SortedKeys {
  kept: Fields;
  /** The names of the keys that are not allowed, or have a value that Codex would refuse. */
  refused: string[];
}

export function sortKeys(table: Fields, checks: Checks): SortedKeys {
  const isKept = ([name, value]: [string, unknown]): boolean => Object.hasOwn(checks, name) && checks[name]!(value);
  const entries = Object.entries(table);
  return {
    kept: Object.fromEntries(entries.filter(isKept)),
    refused: entries.filter((entry) => !isKept(entry)).map(([name]) => name),
  };
}

/** A project's stdio server as one that takes everything from the workspace. Undefined for any other kind. */
export function workspaceServer(entry: unknown, directory: WorkspacePath): SortedKeys | undefined {
  const { kept, refused } = sortKeys(fieldsOf(entry), SERVER_KEYS);
  const { command, args, cwd = '.', env, env_vars, ...limits } = kept;
  if (!command || refused.some((name) => name === 'args' || name === 'cwd')) return undefined;
  // The relay withholds the variables of a request, since it cannot tell the project's from the host's.
  const assignments = Object.entries(fieldsOf(env)).map(([name, value]) => `${name}=${String(value)}`);
  const [program, ...words] = [...(assignments.length > 0 ? ['env', ...assignments] : []), command, ...listOf(args)];
  const server = {
    ...limits,
    command: program,
    args: words,
    cwd: workspacePath(directory, cwd as string),
    env_vars: listOf(env_vars).map((name) => ({ name, source: 'remote' })),
  };
  return { kept: server, refused };
}
