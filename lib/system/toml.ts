import { Failure } from './errors.ts';
import { readUserText, syntaxFix } from './text.ts';

/** Reads a TOML file that a person wrote. Gives undefined if there is no such file. */
export async function readToml(file: string): Promise<Record<string, unknown> | undefined> {
  const text = readUserText(file);
  if (text === undefined) return undefined;
  const { parse, TomlError } = await import('smol-toml');
  try {
    return parse(text);
  } catch (cause) {
    if (!(cause instanceof TomlError)) throw cause;
    // The rest of the message quotes the file, which may hold a secret.
    const [problem] = cause.message.split('\n');
    throw new Failure('bad-toml', `${file}:${cause.line}:${cause.column}: ${problem}`, {
      fix: syntaxFix(text, cause.line),
      cause,
    });
  }
}
