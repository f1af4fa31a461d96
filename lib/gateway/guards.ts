import type { MiddlewareHandler } from 'hono';
import { isIP } from 'node:net';
import { isToken } from '../system/secrets.ts';
import { ApiError } from './api-error.ts';
import type { GatewaySettings } from './settings.ts';

/** Keeps web pages out. A page either sends its origin, or has pointed its own host name at this machine. */
export function refuseWebPages({ hostNames, origins }: GatewaySettings): MiddlewareHandler {
  return ({ req }, next) => {
    const { hostname } = new URL(req.url);
    if (!isIP(hostname.replace(/^\[(.+)]$/, '$1')) && hostname !== 'localhost' && !hostNames.includes(hostname)) {
      throw new ApiError(403, 'host_not_allowed', `${hostname} is not in CODEX_GATEWAY_ALLOWED_HOSTS.`);
    }
    // A page's images and scripts are fetched with no origin.
    const origin = req.header('origin') ?? (req.header('sec-fetch-site') === 'cross-site' ? 'This page' : undefined);
    if (origin !== undefined && !origins.includes(origin)) {
      throw new ApiError(403, 'origin_not_allowed', `${origin} is not in CODEX_GATEWAY_ALLOWED_ORIGINS.`);
    }
    return next();
  };
}

export function requireToken(token: string): MiddlewareHandler {
  return ({ req }, next) => {
    const given = /^Bearer +(\S+)$/i.exec(req.header('authorization') ?? '')?.[1] ?? '';
    if (isToken(given, token)) return next();
    throw new ApiError(
      401,
      'invalid_api_key',
      'Send the gateway\'s token as "Authorization: Bearer TOKEN". `codex-devpod serve` says where it is as it starts.',
    );
  };
}
