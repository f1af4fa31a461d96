import type { Settings } from '../settings/table.ts';
import { usageFailure } from '../system/errors.ts';

export interface GatewaySettings {
  host: string;
  port: number;
  timeoutMs: number;
  /** The most that a request may ask for. */
  longestTimeoutMs: number;
  /** How many requests may be running or waiting. */
  mostRequests: number;
  /** Names by which the gateway is reached, beside localhost and addresses. */
  hostNames: string[];
  /** Web pages that may call the gateway. */
  origins: string[];
}

/** The gateway's settings with their defaults. */
export function gatewaySettings(settings: Settings): GatewaySettings {
  const wordsOf = (list: string[] = []): string[] => list.flatMap((item) => item.toLowerCase().match(/[^\s,]+/g) ?? []);
  // To Node, an empty host means every interface.
  const host = (settings['gateway-host']?.trim() || '127.0.0.1').replace(/^\[(.+)]$/, '$1');
  const usualTimeoutMs = settings['gateway-timeout-ms'] ?? 120_000;
  const longestTimeoutMs = settings['gateway-max-timeout-ms'] ?? Math.max(usualTimeoutMs, 3_600_000);
  return {
    host,
    port: settings['gateway-port'] ?? 4000,
    timeoutMs: Math.min(usualTimeoutMs, longestTimeoutMs),
    longestTimeoutMs,
    mostRequests: settings['gateway-max-requests'] ?? 128,
    hostNames: [
      host.toLowerCase(),
      ...wordsOf(settings['gateway-allowed-hosts']).map((name) => name.replace(/:\d+$/, '')),
    ],
    origins: wordsOf(settings['gateway-allowed-origins']).map(originOf),
  };
}

function originOf(text: string): string {
  if (/^https?:/.test(text) && URL.canParse(text)) return new URL(text).origin;
  throw usageFailure(
    `The gateway's allowed origins cannot have "${text}".`,
    'List origins such as http://localhost:3000, with commas between them.',
  );
}
