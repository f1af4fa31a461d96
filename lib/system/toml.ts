import { parse, TomlError } from 'smol-toml';
import { Failure } from './errors.ts';

export function parseToml(text: string, file: string): Record<string, unknown> {
  try {
    return parse(text);
  } catch (cause) {
    if (!(cause instanceof TomlError)) throw cause;
    // The rest of the message quotes the file, which may hold a secret.
    const [problem] = cause.message.split('\n');
    throw new Failure('bad-toml', `${file}:${cause.line}:${cause.column}: ${problem}`, {
      fix: 'Correct that line.',
      cause,
    });
  }
}
