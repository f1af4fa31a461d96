import { parse } from 'jsonc-parser';
import { printable } from '../../system/terminal.ts';
import { isToolVariable } from './tool-environment.ts';

interface LogRecord {
  /** `raw` is the output of a build or a command; `text` is the CLI's own. */
  type: string;
  level?: number;
  text?: string;
}

const INFO_LEVEL = 3;
const SHORTEST_SECRET = 8;

/** What one line of the Dev Containers CLI's JSON log tells a user. Its command lines and stack traces bury the cause. */
export function linesOf(line: string, variables: Record<string, string>): string[] {
  const record: LogRecord = line.startsWith('{"') ? (parse(line) as LogRecord) : { type: 'text', text: line };
  const { type, level = 0, text = '' } = record;
  const isTelling = type === 'raw' || (type === 'text' && (level >= INFO_LEVEL || /^\w*Error\b/.test(text)));
  if (!isTelling || /^(Error: )?Command failed|^Retrying|^@devcontainers\/cli/.test(text)) return [];
  return mask(text, variables)
    .split(/[\r\n]/)
    .map(printable)
    .filter((part) => !/^\s*$|^\s+at .*(devContainersSpecCLI|node:)/.test(part));
}

function mask(text: string, variables: Record<string, string>): string {
  return Object.entries(variables)
    .filter(([name, value]) => !isToolVariable(name) && value.length >= SHORTEST_SECRET)
    .reduce((masked, [name, value]) => masked.replaceAll(value, () => `<${name}>`), text);
}
