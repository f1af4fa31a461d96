import { type Invocation, SETTINGS, type SettingName, type Settings } from '../settings/table.ts';
import { warn } from '../system/dialog.ts';
import { usageFailure } from '../system/errors.ts';
import { type Command, DEFAULT_COMMAND, HOST_COMMANDS } from './commands.ts';
import { nameOf } from './parse.ts';

/** Every command may mention an update, and one that asks no question has done what --yes asks. */
const ALWAYS: SettingName[] = ['update-check', 'update-source', 'yes'];
/** Finding or making a worktree reads these. */
const OF_WORKTREE: SettingName[] = ['worktree', 'workspace', 'config', 'runtime', 'forward'];
const SHORT_FORMS: SettingName[] = ['model', 'runtime', 'gpus', 'base-image'];
const WITH_SHORT_FORMS = ['transcribe', 'transcriber start'];
/** These read the words after `--` as their own. Those that take --codex-arg give them to Codex. */
const WITH_REST = ['shell', 'sessions', 'login', 'transcribe', 'inbox reply', 'tools auth'];
const WITHOUT_REST = ['doctor', 'mcp'];
/** These queue runs, which start neither the TUI nor `codex exec`. */
const WITH_RUNS = ['serve', 'monitor', 'trigger add', 'trigger edit', 'trigger import'];

const OF_CONTAINER: SettingName[] = ['network', 'seccomp'];
const OF_AGENT: SettingName[] = [...OF_CONTAINER, 'sandbox', 'git'];
const OWN_SETTINGS = 'Runs keep the settings that they were saved with. Change those, as with `trigger edit`.';
/** Commands that run something, and the settings that would seem to confine it. */
const UNCONFINED: Record<string, [SettingName[], fix: string]> = {
  shell: [['sandbox'], "The sandbox is for Codex's commands. Leave it out, or use exec."],
  'trigger run': [OF_AGENT, OWN_SETTINGS],
  'trigger enable': [OF_AGENT, OWN_SETTINGS],
  'runs retry': [OF_AGENT, OWN_SETTINGS],
  'service run': [OF_AGENT, OWN_SETTINGS],
  'service install': [OF_AGENT, OWN_SETTINGS],
  'image build': [OF_CONTAINER, 'Give it to the command that uses the image.'],
  transcribe: [OF_CONTAINER, 'Leave it out.'],
  'transcriber start': [OF_CONTAINER, 'Leave it out.'],
};
/** The values that ask for no isolation. */
const LOOSEST: Settings = { sandbox: 'danger-full-access', network: 'default', seccomp: 'default', git: 'shared' };

/** Names what was typed and does not apply to the command. It is refused if it asks for isolation that would be lacking. */
export async function checkUnusedOptions(command: Command, invocation: Invocation): Promise<void> {
  const { typed, rest } = invocation;
  const isOnHost = command === DEFAULT_COMMAND && HOST_COMMANDS.includes(rest[0] ?? '');
  const title = isOnHost ? `codex-devpod ${rest[0]}` : nameOf(command);
  const name = title.replace('codex-devpod ', '');
  const used = isOnHost ? [...ALWAYS, 'codex', 'codex-home'] : usedBy(command, name, invocation);
  const unused = (Object.keys(typed) as SettingName[]).filter((key) => key in SETTINGS && !used.includes(key));

  const [confining = [], fix] = UNCONFINED[name] ?? [];
  const unmet = unused.find((key) => confining.includes(key) && typed[key] !== LOOSEST[key]);
  if (unmet) throw usageFailure(`\`${title}\` cannot apply --${unmet} ${String(typed[unmet])}.`, fix);

  const takesRest = WITH_REST.includes(name) || (used.includes('codex-arg') && !WITHOUT_REST.includes(name));
  const ignored = [
    // A shell does have the full access that is asked for.
    ...unused.filter((key) => !(name === 'shell' && key === 'sandbox')).map((key) => `--${key}`),
    ...(rest.length > 0 && !isOnHost && !takesRest ? ['the words after --'] : []),
    ...(WITH_RUNS.includes(name) ? await clientArgumentsIn([...(typed['codex-arg'] ?? []), ...rest]) : []),
  ];
  if (ignored.length > 0) warn(`\`${title}\` does not use ${ignored.join(', ')}.`);
}

async function clientArgumentsIn(words: string[]): Promise<string[]> {
  const { clientArgs } = (await import('../codex/arguments.ts')).sortCodexArguments(words);
  return clientArgs.filter((word) => !word.startsWith('--model=')).map((word) => `Codex's ${word.split('=')[0]}`);
}

function usedBy(command: Command, name: string, { options }: Invocation): SettingName[] {
  return [
    ...ALWAYS,
    ...(command.settings ?? []),
    ...(options.worktree !== undefined && command.worktree !== 'ignores' ? OF_WORKTREE : []),
    ...(WITH_SHORT_FORMS.includes(name) ? SHORT_FORMS : []),
  ];
}
