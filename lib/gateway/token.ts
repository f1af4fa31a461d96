import { statSync } from 'node:fs';
import { withLock } from '../store/lock.ts';
import { caller } from '../system/caller.ts';
import { Failure } from '../system/errors.ts';
import { writeAtomically } from '../system/files.ts';
import { statePath } from '../system/paths.ts';
import { quote } from '../system/quote.ts';
import { newToken } from '../system/secrets.ts';
import { readUserText } from '../system/text.ts';

/** The command must remove this from its environment, or Codex and its commands would inherit the token. */
export const GATEWAY_TOKEN_VARIABLE = 'CODEX_GATEWAY_TOKEN';

export interface GatewayToken {
  value: string;
  /** The variable or file in which the user finds the token. */
  location: string;
}

/** The token in the caller's environment, or else the one in a private file, which is made on first use. */
export async function readGatewayToken(): Promise<GatewayToken> {
  const given = caller().env[GATEWAY_TOKEN_VARIABLE]?.trim();
  if (given) return checked({ value: given, location: GATEWAY_TOKEN_VARIABLE });

  const file = statePath('gateway-token');
  const value = await withLock(file, () => storedToken(file), { isQuiet: true, timeoutMs: 30_000 });
  return checked({ value, location: file });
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
  const problem = `The token in ${token.location} must be 16 or more ASCII characters, with no spaces.`;
  const fix = 'Make one with `openssl rand -hex 32`, or remove it to have one generated.';
  throw new Failure('gateway-token', problem, { fix });
}
