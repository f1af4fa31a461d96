import { existsSync } from 'node:fs';
import type { Amendment } from '../bridge/front/proxy.ts';
import type { Review } from '../bridge/front/review.ts';
import { usageFailure } from '../system/errors.ts';
import { type Fields, listOf } from '../system/fields.ts';

const LEAVE_OUT = 'Leave it out.';
/** `codex exec --remote` refuses these options, and a request cannot carry them. */
const UNSUPPORTED = new Map([
  ['--approve-for-me', 'Use it in the TUI.'],
  ['--cyber-access-program', LEAVE_OUT],
  ['--dangerously-bypass-hook-trust', 'Trust the hooks with /hooks in the TUI.'],
  ['--ignore-rules', 'Name a Codex home that has no rules with --codex-home.'],
  ['--ignore-user-config', 'Name a Codex home that has no config.toml with --codex-home.'],
  ['--strict-config', LEAVE_OUT],
  ['--trust', LEAVE_OUT],
]);

/** With these, only a client that stays would get the answer. */
const NEEDS_CLIENT = ['--ephemeral', '--output-last-message'];
const NOT_FOR_REVIEWS = ['--image', '--output-schema'];

export interface ClientArguments {
  args: string[];
  /** Changes to the client's requests, by method. */
  amendments: Record<string, Amendment>;
}

/**
 * Takes out the options that `codex exec --remote` refuses, for the front proxy to put in the client's requests.
 * `detachedPolicy` is the approval policy of a turn that the client will not stay for. `codex exec --remote` also
 * refuses its `review` command, so with `review` the client's `turn/start` becomes a `review/start`.
 */
export async function sortExecArguments(
  clientArgs: string[],
  detachedPolicy: string | false = false,
  review?: Review,
): Promise<ClientArguments> {
  const args: string[] = [];
  const thread: Fields = {};
  const turn: Fields = detachedPolicy ? { approvalPolicy: detachedPolicy } : {};
  const images: Fields[] = [];
  for (const word of clientArgs) {
    const [, name = '', value = ''] = args.includes('--') ? [] : (/^(--[\w-]+)(?:=(.*))?$/s.exec(word) ?? []);
    const fix = UNSUPPORTED.get(name);
    if (fix) throw usageFailure(`Codex's ${name} does not work with exec in a workspace.`, fix);
    if (detachedPolicy && NEEDS_CLIENT.includes(name))
      throw usageFailure(
        `Codex's ${name} does not work with --detach.`,
        'Read the answer with `codex-devpod sessions --answer ID`.',
      );
    if (review && NOT_FOR_REVIEWS.includes(name))
      throw usageFailure(`Codex's ${name} does not work with a review.`, LEAVE_OUT);
    if (name === '--ephemeral') thread.ephemeral = true;
    else if (name === '--thread-source') thread.threadSource = value;
    else if (name === '--output-schema') turn.outputSchema = await readSchema(value);
    else if (name === '--image') images.push({ type: 'localImage', path: existingFile(name, value) });
    else args.push(word);
  }
  const amendments: ClientArguments['amendments'] = {
    'thread/start': (params) => ({ params: { ...params, ...thread } }),
    // Codex saves each turn of a saved conversation, so an ephemeral turn goes to a copy.
    'thread/resume': (params) => (thread.ephemeral ? { method: 'thread/fork', params: { ...params, ...thread } } : {}),
    'turn/start': (params) => ({ params: { ...params, ...turn, input: [...images, ...listOf(params.input)] } }),
  };
  if (review)
    amendments['turn/start'] = ({ threadId }) => ({ method: 'review/start', params: { threadId, ...review } });
  return { args, amendments };
}

async function readSchema(file: string): Promise<unknown> {
  const schema = (await import('../system/jsonc.ts')).readJsonc(file, 'output-schema');
  if (!schema) throw noFile('--output-schema', file);
  return schema.value;
}

/** We check the file ourselves, since Codex would tell only the model that an image is missing. */
function existingFile(option: string, file: string): string {
  if (!existsSync(file)) throw noFile(option, file);
  return file;
}

function noFile(option: string, file: string): Error {
  return usageFailure(`There is no file ${file}.`, `Give ${option} a file on this machine.`);
}
