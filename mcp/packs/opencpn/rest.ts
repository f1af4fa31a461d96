import type { TLSSocket } from 'node:tls';
import type { buildConnector } from 'undici';
import { askToAuthorize, requiredValue } from '../../../lib/access/credential-store.ts';
import { send, statusFailure } from '../../../lib/http/request.ts';
import { Failure } from '../../../lib/system/errors.ts';
import type { FailureCode } from '../../../lib/system/failure-codes.ts';
import { oneAtATime } from '../../../lib/system/one-at-a-time.ts';
import { opencpnUrl, PAIRING_KEY, source, trustedFingerprints } from './settings.ts';

const LOOK = "Ask the user to look at OpenCPN's window.";
/** RestServerResult in OpenCPN's rest_server.h. */
const RESULTS: Record<number, [code: FailureCode, problem: string, fix: string]> = {
  1: ['opencpn-error', 'reports an error', LOOK],
  2: ['rejected', 'rejected the object', 'Check the call.'],
  3: ['duplicate', 'kept the object that it already has with this GUID', 'Use `force` to replace it.'],
  4: ['insert-failed', 'could not insert the object', LOOK],
  5: ['not-paired', 'refused the key, and shows a new PIN', askToAuthorize('opencpn')],
  6: ['bad-gpx', 'could not parse the GPX', 'Correct the XML.'],
  100: ['busy', 'did not decide within 10 s: it may be showing a question', LOOK],
};

export interface RestRequest {
  query?: Record<string, string | undefined>;
  body?: string;
  signal: AbortSignal;
  /** Default: the certificates that `trustedFingerprints` names. */
  trusts?: (fingerprint: string) => boolean;
}

/** OpenCPN keeps one upload file and one result for all connections, so sessions share a queue for each address. */
const queues = new Map<string, ReturnType<typeof oneAtATime>>();

/** Gives the answer as text, since some of OpenCPN's answers only look like JSON. */
export async function request(name: string, options: RestRequest): Promise<string> {
  const inTurn = queues.get(opencpnUrl()) ?? oneAtATime();
  queues.set(opencpnUrl(), inTurn);
  return inTurn(() => exchange(name, options));
}

/** Sends a request with the pairing key, and throws unless OpenCPN's result code means success. */
export async function command(name: string, options: RestRequest): Promise<string> {
  const answer = await request(name, { ...options, query: { ...pairing(), ...options.query } });
  checkResult(answer);
  return answer;
}

export function pairing(): Record<string, string> {
  return { apikey: requiredValue(PAIRING_KEY, 'opencpn'), source: source() };
}

export function checkResult(answer: string): void {
  const result = Number(/"result"\s*:\s*(\d+)/.exec(answer)?.[1]);
  if (result === 0) return;
  const unknown = `gave an unknown answer: ${answer.slice(0, 80)}`;
  const [code, problem, fix] = RESULTS[result] ?? ['bad-answer', unknown, LOOK];
  throw new Failure(code, `OpenCPN ${problem}.`, { fix });
}

export function opencpnVersion(answer: string): string | undefined {
  return /"version"\s*:\s*"?([^"\s}]+)/.exec(answer)?.[1];
}

async function exchange(name: string, { query, body, signal, trusts }: RestRequest): Promise<string> {
  signal.throwIfAborted();
  const response = await send({
    service: 'OpenCPN',
    url: `${opencpnUrl()}/api/${name}`,
    method: body === undefined ? 'GET' : 'POST',
    query,
    body,
    signal,
    // OpenCPN's GET requests have effects, and each one with a wrong key makes a new PIN.
    isRepeatable: false,
    redirects: 0,
    isDirect: true,
    connect: await pinned(trusts ?? ((fingerprint) => trustedFingerprints().includes(fingerprint))),
  });
  if (response.status === 200) return response.body.toString();
  if (response.status !== 404) throw statusFailure('OpenCPN', response);
  throw new Failure('too-old', `This OpenCPN has no /api/${name}.`, { fix: 'Ask the user to update OpenCPN.' });
}

/** The HTTP client gets the socket only once the certificate has passed, so nothing is sent to a stranger. */
async function pinned(trusts: (fingerprint: string) => boolean): Promise<buildConnector.connector> {
  const connect = (await import('undici')).buildConnector({ rejectUnauthorized: false, maxCachedSessions: 0 });
  return (options, done) =>
    connect(options, (error, socket) => {
      if (error) return done(error, null);
      if (trusts((socket as TLSSocket).getPeerCertificate().fingerprint256)) return done(null, socket);
      socket.destroy();
      const message = `The certificate at ${opencpnUrl()} is not a paired one, so nothing was sent. OpenCPN makes a new one when it restarts.`;
      done(new Failure('unknown-certificate', message, { fix: askToAuthorize('opencpn') }), null);
    });
}
