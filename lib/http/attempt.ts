import type { Readable } from 'node:stream';
import type { buildConnector, Dispatcher } from 'undici';
import { version } from '../../package.json';
import { atJobEnd, caller } from '../system/caller.ts';
import { isTimeUp, timeLimited } from '../system/deadline.ts';
import { Failure } from '../system/errors.ts';
import { callerProxies } from './proxies.ts';

export const DEFAULT_LIMIT_BYTES = 16 * 2 ** 20;
const DEFAULT_TIMEOUT_MS = 30_000;

export type Scalar = string | number | boolean;

/** One request as it goes out. request.ts and download.ts word its failures. */
export interface Attempt {
  /** Build it with `urlOf`. */
  url: string | URL;
  method?: Dispatcher.HttpMethod;
  /** Undefined is left out; a list repeats its name. */
  query?: Record<string, Scalar | Scalar[] | undefined>;
  headers?: Record<string, string | undefined>;
  json?: unknown;
  body?: string | Buffer | URLSearchParams | Readable;
  /** How many to follow. Default: five for GET. `authorization` is not sent on to another origin. */
  redirects?: number;
  /** Refuses a redirect from HTTPS to plain HTTP. */
  staysSecure?: boolean;
  /** The limit for each attempt, the answer's body included. */
  timeoutMs?: number;
  /** For how long the server may send nothing. */
  silenceMs?: number;
  limitBytes?: number;
  /** These replace the caller's proxy variables. */
  proxy?: string;
  noProxy?: string;
  /** TLS and look-up options, or a connector for a connection without a proxy. */
  connect?: Partial<buildConnector.BuildOptions> | buildConnector.connector;
  signal?: AbortSignal;
}

export interface HttpResponse<Body = Buffer> {
  status: number;
  headers: Dispatcher.ResponseData['headers'];
  body: Body;
}

export class TimedOut extends Error {}

/** Sends a request once, on a connection of its own, which is closed when `read` has finished. */
export async function attempt<Result>(
  request: Attempt,
  read: (response: HttpResponse<Readable>) => Promise<Result>,
): Promise<Result> {
  const { method = 'GET', redirects = method === 'GET' ? 5 : 0, json, body } = request;
  const { timeoutMs = DEFAULT_TIMEOUT_MS, silenceMs = 0, limitBytes = DEFAULT_LIMIT_BYTES, connect } = request;
  const undici = await import('undici');
  const signal = timeLimited(timeoutMs, request.signal);
  const limits = { maxResponseSize: limitBytes, headersTimeout: silenceMs, bodyTimeout: silenceMs };
  const agent = new undici.EnvHttpProxyAgent({ ...proxiesOf(request), connect, ...limits });
  // A request does not notice its signal while it is still connecting.
  const destroy = (): void => void agent.destroy();
  signal.addEventListener('abort', destroy);
  const stopListening = atJobEnd(destroy);
  const isForm = body instanceof URLSearchParams;
  const type = json === undefined ? isForm && 'application/x-www-form-urlencoded' : 'application/json';
  try {
    const response = await undici.request(withQuery(request), {
      dispatcher: agent.compose(noDowngrade(request), undici.interceptors.redirect({ maxRedirections: redirects })),
      headers: { 'user-agent': `codex-devpod/${version}`, ...(type && { 'content-type': type }), ...request.headers },
      body: json === undefined ? (isForm ? body.toString() : body) : JSON.stringify(json),
      method,
      signal,
    });
    response.body.on('error', () => undefined);
    return await read({ status: response.statusCode, headers: response.headers, body: response.body });
  } catch (cause) {
    request.signal?.throwIfAborted();
    caller().job.ended.throwIfAborted();
    if (cause instanceof Failure || !isTimeUp(signal)) throw cause;
    throw new TimedOut(`no answer within ${timeoutMs / 1000} s`, { cause });
  } finally {
    signal.removeEventListener('abort', destroy);
    stopListening();
    destroy();
  }
}

function withQuery({ url, query = {} }: Attempt): URL {
  const result = new URL(url);
  for (const [name, values = []] of Object.entries(query))
    for (const value of [values].flat()) result.searchParams.append(name, String(value));
  return result;
}

/** No value is left undefined, since undici would fill it in from the process's own variables. */
function proxiesOf({ proxy, noProxy }: Attempt): Record<'httpProxy' | 'httpsProxy' | 'noProxy', string> {
  // Many desktops set a SOCKS address in `ALL_PROXY`, which npm ignores too.
  const { http = '', https = '', exempt } = callerProxies({ skipsSocksFallback: true });
  return { httpProxy: proxy ?? http, httpsProxy: proxy ?? https, noProxy: noProxy ?? exempt };
}

function noDowngrade({ url, staysSecure }: Attempt): Dispatcher.DispatcherComposeInterceptor {
  return (dispatch) => (options, handler) => {
    if (staysSecure && String(url).startsWith('https:') && String(options.origin).startsWith('http:')) {
      throw new Error('it redirects to an address that is not HTTPS');
    }
    return dispatch(options, handler);
  };
}
