import { statSync } from 'node:fs';
import { withLock } from '../store/lock.ts';
import { caller } from '../system/caller.ts';
import { Failure } from '../system/errors.ts';
import { writeAtomically } from '../system/files.ts';
import { statePath } from '../system/paths.ts';
import { quote } from '../system/quote.ts';
import { newToken } from '../system/secrets.ts';
import { readUserText } from '../system/text.ts';

const VARIABLE = 'CODEX_GATEWAY_TOKEN';

export interface GatewayToken {
  value: string;
  /** Where the user finds it. */
  place: string;
}

/** Takes the token out of the environment, which Codex and its commands would inherit. Else it is kept in a file. */
export async function takeToken(): Promise<GatewayToken> {
  const given = caller().env[VARIABLE]?.trim();
  Reflect.deleteProperty(caller().env, VARIABLE);
  if (given) return checked({ value: given, place: VARIABLE });

  const file = statePath('gateway-token');
  const value = await withLock(file, () => Promise.resolve(storedToken(file)), { isQuiet: true, timeoutMs: 30_000 });
  return checked({ value, place: file });
}

function storedToken(file: string): string {
  const stored = readUserText(file)?.trim();
  if (!stored) {
    const token = newToken();
    writeAtomically(file, `${token}\n`);
    return token;
  }
  if ((statSync(file).mode & 0o077) === 0) return stored;
  throw new Failure('gateway-token', `Other users may read or change ${file}.`, {
    fix: `Delete it to get a new token, or run: chmod 600 ${quote(file)}`,
  });
}

function checked(token: GatewayToken): GatewayToken {
  if (/^[!-~]{16,}$/.test(token.value)) return token;
  throw new Failure(
    'gateway-token',
    `The token in ${token.place} must be 16 or more ASCII characters, with no spaces.`,
    {
      fix: 'Make one with `openssl rand -hex 32`, or remove it to have one generated.',
    },
  );
}
