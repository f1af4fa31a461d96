import { note } from '../../system/dialog.ts';
import { usageFailure } from '../../system/errors.ts';
import { decodeText } from '../../system/text.ts';
import type { TaskOrder } from '../../tasks/create.ts';
import { checkedName } from '../../tasks/names.ts';
import { readConfined } from '../../workspace/host-paths.ts';
import type { CommandLine } from '../command.ts';
import { readPipedText } from '../piped-input.ts';

const LIMIT_BYTES = 2 ** 20;
/** `#123` begins a prompt, and `# ` a comment. */
const COMMENT = /^#(\s|$)/;

/** The tasks that a command line asks for. */
export async function ordersOf({ options: { each, name }, operands: [given] }: CommandLine): Promise<TaskOrder[]> {
  if (given === '-' && each === '-') throw usageFailure('Only one of the prompt and --each can come from stdin.');
  const prompt = given === '-' ? await readPipedText() : given;
  if (each !== undefined) return ordersFor(each === '-' ? await readPipedText() : readLines(each), prompt, name);
  if (!prompt?.trim()) throw usageFailure('A task needs a prompt.', 'Give it in quotes, or give - and pipe it in.');
  return [{ prompt, name: name === undefined ? undefined : checkedName(name) }];
}

/** A line takes the place of each `{}` in the prompt, or else follows it. */
export function ordersFor(text: string, prompt: string | undefined, name: string | undefined): TaskOrder[] {
  const written = text
    .split(/\r\n?|\n/)
    .map((line) => line.trim())
    .filter(Boolean);
  const lines = written.filter((line) => !COMMENT.test(line));
  if (lines.length === 0) throw usageFailure('--each has found no line.', 'Write one prompt on each line.');
  if (lines.length < written.length)
    note(`Took ${written.length - lines.length} of the lines for comments, since they begin with "# ".`);
  const parts = prompt?.includes('{}') ? prompt.split('{}') : [prompt ? `${prompt}\n\n` : '', ''];
  return lines.map((line, index) => ({
    prompt: parts.join(line),
    subject: prompt ? line : undefined,
    name: name === undefined ? undefined : checkedName(`${name}-${index + 1}`),
  }));
}

function readLines(file: string): string {
  const bytes = readConfined(file, LIMIT_BYTES + 1);
  if (!bytes) throw usageFailure(`There is no file ${file}.`, 'Check the path given to --each.');
  if (bytes.length > LIMIT_BYTES) throw usageFailure(`${file} is larger than 1 MiB.`, 'Split it.');
  return decodeText(bytes, file);
}
