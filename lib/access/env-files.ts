import { readdirSync, realpathSync, statSync } from 'node:fs';
import path from 'node:path';
import { warn } from '../system/dialog.ts';
import { isDevelopment, isEnvFileFor, modeOfEnvFile } from '../system/env-modes.ts';
import { parseEnvText } from '../system/env-text.ts';
import { isWithin } from '../system/paths.ts';
import { isShellName } from '../system/quote.ts';
import { readUserText } from '../system/text.ts';
import { cannotForward, type Forwarded } from './forwarded.ts';

const LARGEST_FILE_BYTES = 2 ** 20;
/** Bash takes quadratic time to start with many variables, and each command starts it. */
const MOST_VARIABLES = 5000;
/** Linux starts no program with a longer `NAME=VALUE`, or with over 2 MiB of variables and arguments. */
const LARGEST_VARIABLE_BYTES = 2 ** 17 - 1;
const LARGEST_TOTAL_BYTES = 2 ** 20;
const SAMPLE = /\.(example|sample|template|dist|defaults?|bak|swp)$|~$/i;
/** These variables would change how codex-devpod's own programs start, which is outside Codex's sandbox. */
const RESERVED = /^(PATH|HOME|SHELL|IFS|TMPDIR|BASH_ENV|(LD|DYLD|CODEX)_.*)$/;

/** The variables of a project's `.env` files for these modes. Nothing in them is expanded or run. */
export function envFiles(folder: string | undefined, modes: string[]): Forwarded {
  if (!folder) throw refusal('this workspace has no project folder on the host', 'Use --forward env:NAME');
  const all = readdirSync(folder)
    .filter((name) => modeOfEnvFile(name) !== undefined && !SAMPLE.test(name))
    .filter((name) => statSync(path.join(folder, name), { throwIfNoEntry: false })?.isFile())
    .sort((a, b) => Number(a.endsWith('.local')) - Number(b.endsWith('.local')) || depth(a) - depth(b));
  if (all.length === 0) throw refusal(`${folder} has no .env file`, 'Add one');
  const absent = modes.find((mode) => !isDevelopment(mode) && !all.some((name) => modeOfEnvFile(name) === mode));
  if (absent) throw refusal(`${folder} has no .env.${absent}`, `Name the mode of one of ${all.join(', ')}`);
  const names = all.filter((name) => isEnvFileFor(modes, name));
  const others = all.filter((name) => !names.includes(name)).join(', ');
  if (names.length === 0) throw refusal(`${folder} has only ${others}`, 'Name a mode with --forward env-files:MODE');
  const variables = new Map(names.flatMap((name) => readVariables(folder, name)));
  checkSize(variables, names.join(', '));
  const leftOut = others && ` (not in ${others}: env-files:MODE chooses another mode)`;
  return { name: `the variables in ${names.join(', ')}${leftOut}`, environment: Object.fromEntries(variables) };
}

function checkSize(variables: Map<string, string>, files: string): void {
  if (variables.size > MOST_VARIABLES)
    throw refusal(`there are more than ${MOST_VARIABLES} variables in ${files}`, 'Remove some');
  let total = 0;
  for (const [name, value] of variables) {
    const bytes = Buffer.byteLength(`${name}=${value}`);
    if (bytes > LARGEST_VARIABLE_BYTES)
      throw refusal(`${name} is too long, as a variable must be under 128 KiB`, 'Move its value to a file');
    total += bytes;
  }
  if (total > LARGEST_TOTAL_BYTES) throw refusal(`the variables in ${files} take more than 1 MiB`, 'Remove some');
}

function depth(name: string): number {
  return name.split(/[._-]/).length;
}

function readVariables(folder: string, name: string): [string, string][] {
  const file = realpathSync(path.join(folder, name));
  // The workspace can plant such a link, to have any file of the host read to it.
  if (!isWithin(realpathSync(folder), file))
    throw refusal(`${name} is a link to outside the project`, 'Make it a copy');
  if (statSync(file).size > LARGEST_FILE_BYTES) throw refusal(`${name} is larger than 1 MiB`, 'Shorten it');
  const { variables, hasOtherLines } = parseEnvText(readUserText(file) ?? '');
  const named = variables.filter(([variable]) => isShellName(variable));
  const leftOut = named.map(([variable]) => variable).filter((variable) => RESERVED.test(variable));
  if (hasOtherLines || named.length < variables.length) leftOut.push('A line that is not NAME=VALUE');
  for (const what of new Set(leftOut)) warn(`${what} in ${name} is not forwarded.`);
  return named.filter(([variable]) => !RESERVED.test(variable));
}

function refusal(problem: string, remedy: string): Error {
  return cannotForward('env-files', problem, remedy);
}
