import { caller } from '../system/caller.ts';
import { usageFailure } from '../system/errors.ts';

const DAY_MS = 24 * 3_600_000;

export interface GatewaySettings {
  host: string;
  port: number;
  timeoutMs: number;
  /** The most that a request may ask for. */
  longestTimeoutMs: number;
  /** How many requests may be running or waiting. */
  mostRequests: number;
  /** Names by which it is reached, beside localhost and addresses. */
  hostNames: string[];
  /** Web pages that may call it. */
  origins: string[];
  model: string | undefined;
  codexArgs: string[];
}

/** The `CODEX_GATEWAY_*` variables, under the options that were given. */
export function gatewaySettings(given: { host?: string; port?: string }, env = caller().env): GatewaySettings {
  const text = (name: string): string | undefined => env[`CODEX_GATEWAY_${name}`]?.trim() || undefined;
  const list = (name: string): string[] =>
    text(name)
      ?.toLowerCase()
      .match(/[^\s,]+/g) ?? [];
  const number = (name: string, usual: number, least: number, most: number): number =>
    wholeNumber(text(name) ?? String(usual), `CODEX_GATEWAY_${name}`, least, most);

  // To Node, an empty host means every interface.
  const host = (given.host?.trim() || text('HOST') || '127.0.0.1').replace(/^\[(.+)]$/, '$1');
  const usualTimeoutMs = number('TIMEOUT_MS', 120_000, 1, DAY_MS);
  const longestTimeoutMs = number('MAX_TIMEOUT_MS', Math.max(usualTimeoutMs, 3_600_000), 1, DAY_MS);
  return {
    host,
    port:
      given.port === undefined ? number('PORT', 4000, 0, 65535) : wholeNumber(given.port, '--gateway-port', 0, 65535),
    timeoutMs: Math.min(usualTimeoutMs, longestTimeoutMs),
    longestTimeoutMs,
    mostRequests: number('MAX_REQUESTS', 128, 1, 10_000),
    hostNames: [host.toLowerCase(), ...list('ALLOWED_HOSTS').map((name) => name.replace(/:\d+$/, ''))],
    origins: list('ALLOWED_ORIGINS').map(originOf),
    model: text('DEFAULT_MODEL'),
    codexArgs: text('EXTRA_ARGS')?.split(/\s+/) ?? [],
  };
}

function wholeNumber(text: string, name: string, least: number, most: number): number {
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw usageFailure(`${name} cannot be "${text}".`, `Give a whole number from ${least} to ${most}.`);
}

function originOf(text: string): string {
  if (/^https?:/.test(text) && URL.canParse(text)) return new URL(text).origin;
  throw usageFailure(
    `CODEX_GATEWAY_ALLOWED_ORIGINS cannot have "${text}".`,
    'List origins such as http://localhost:3000, with commas between them.',
  );
}
