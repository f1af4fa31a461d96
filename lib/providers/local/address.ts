import { caller } from '../../system/caller.ts';
import { serverUrl } from '../server-url.ts';

const OLLAMA_PORT = 11434;
const OLLAMA = `http://127.0.0.1:${OLLAMA_PORT}`;
const LM_STUDIO = 'http://127.0.0.1:1234';
const SERVER = { title: 'The model server', example: OLLAMA, keyVariable: 'OSS_API_KEY' };

/** Where to look for the server, in turn. `kind` is Codex's `--local-provider`. */
export function addressesOf(given: string | undefined, kind?: string): string[] {
  const named = namedAddress(given, kind);
  return named ? [named] : kind === 'lmstudio' ? [LM_STUDIO] : kind === 'ollama' ? [OLLAMA] : [OLLAMA, LM_STUDIO];
}

/** The address that an option or a variable gives, if any. */
export function namedAddress(given: string | undefined, kind?: string): string | undefined {
  const { OSS_SERVER_URL, CODEX_OSS_BASE_URL, OLLAMA_HOST } = caller().env;
  const named = given || OSS_SERVER_URL || CODEX_OSS_BASE_URL;
  if (named) return serverUrl(named, SERVER);
  return OLLAMA_HOST && kind !== 'lmstudio' ? serverUrl(OLLAMA_HOST, SERVER, OLLAMA_PORT) : undefined;
}
