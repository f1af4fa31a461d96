import type { Settings } from '../settings/table.ts';
import { caller } from '../system/caller.ts';
import { usageFailure } from '../system/errors.ts';
import { configPath } from '../system/paths.ts';
import { readUserText } from '../system/text.ts';
import type { WorkerEndpoint } from './http.ts';

const TOKEN_VARIABLE = 'CODEX_DEVPOD_TRANSCRIPTION_TOKEN';
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** The worker that someone else runs, if one is configured. */
export function serviceEndpoint(settings: Settings): WorkerEndpoint | undefined {
  const given = settings['transcription-service-url']?.trim();
  if (!given) return undefined;
  const url = URL.parse(given);
  if (!url || !['http:', 'https:'].includes(url.protocol) || url.username || url.password || url.search) {
    throw usageFailure(
      '--transcription-service-url must be an http:// or https:// address, with no login or query in it.',
      `Give one such as https://gpu.example.com, and the token in ${TOKEN_VARIABLE}.`,
    );
  }
  if (url.protocol === 'http:' && !LOOPBACK.test(url.hostname) && !settings['transcription-plain-http']) {
    throw usageFailure(
      `The token and your audio would travel to ${url.host} unencrypted.`,
      'Use https:// or an SSH tunnel. On a network that encrypts by itself, add --transcription-plain-http.',
    );
  }
  return { url: url.origin + url.pathname.replace(/\/+$/, ''), token: serviceToken() };
}

function serviceToken(): string {
  const file = configPath('transcription-token');
  const token = caller().env[TOKEN_VARIABLE]?.trim() || readUserText(file)?.trim();
  if (token && /^[!-~]+$/.test(token)) return token;
  throw usageFailure(
    token ? "The transcription service's token must be one word of ASCII." : 'The transcription service needs a token.',
    `Put it in ${file} or ${TOKEN_VARIABLE}. On the service's machine, \`codex-devpod transcriber status\` names its file.`,
  );
}
