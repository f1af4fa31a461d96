import { parse } from 'jsonc-parser';
import { printable } from '../../system/printable.ts';
import { hideSecrets } from '../../system/redact.ts';
import { isToolVariable } from './tool-environment.ts';

interface LogRecord {
  /** `raw` is the output of a build or a command; `text` is the CLI's own. */
  type: string;
  level?: number;
  text?: string;
}

const INFO_LEVEL = 3;
const SHORTEST_SECRET = 8;
const LONGEST_LINE = 64 * 1024;
/** All that the CLI says when the user has no account name, as in some CI containers. */
export const NAMELESS_USER = 'Command failed: id -u -n';

/** Turns the CLI's JSON log into lines for the user, without the command lines and stack traces that bury a cause. */
export function logReader(
  variables: Record<string, string>,
  onLine: (line: string) => void,
): { read(line: string): void; flush(): void } {
  // Output comes in chunks, which may end in the middle of a line.
  let unfinished = '';
  const tell = (text: string): void => {
    const parts = mask(text, variables)
      .split(/[\r\n]/)
      .map(printable);
    for (const part of parts) if (!/^\s*$|^\s+at .*(devContainersSpecCLI|node:)/.test(part)) onLine(part);
  };
  const flush = (): void => {
    tell(unfinished);
    unfinished = '';
  };
  const read = (line: string): void => {
    const record: LogRecord = line.startsWith('{"') ? (parse(line) as LogRecord) : { type: 'text', text: line };
    const { type, level = 0, text = '' } = record;
    if (text === NAMELESS_USER) return tell(text);
    const isTelling = type === 'raw' || (type === 'text' && (level >= INFO_LEVEL || /^\w*Error\b/.test(text)));
    if (!isTelling || /^(Error: )?Command failed|^Retrying|^@devcontainers\/cli/.test(text)) return;
    if (type !== 'raw') flush();
    unfinished += text;
    if (type !== 'raw' || /[\r\n]$/.test(text) || unfinished.length > LONGEST_LINE) flush();
  };
  return { read, flush };
}

/** Replaces each host variable's value with its name. Output comes in lines, so each line of a value counts too. */
export function mask(text: string, variables: Record<string, string>): string {
  const names = new Map<string, string>();
  for (const [name, value] of Object.entries(variables).filter(([name]) => !isToolVariable(name)))
    for (const secret of [value, ...value.split(/[\r\n]/)])
      if (secret.length >= SHORTEST_SECRET) names.set(secret, name);
  return hideSecrets(text, names.keys(), (secret) => `<${names.get(secret)}>`);
}
