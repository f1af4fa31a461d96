import { usageFailure } from '../system/errors.ts';
import type { Destination } from './tunnel.ts';

const LAST_PORT = 65_535;
const FIRST_UNPRIVILEGED_PORT = 1024;
/** A port that only root may have moves up by this much: 80 becomes 8080. */
const UNPRIVILEGED_OFFSET = 8000;
const MOST_SUBSTITUTES = 100;

/** A port of the host, and where in the workspace it leads. */
export interface PortRequest extends Destination {
  hostPort: number;
}

/** `what` names the option or the command that was given the text. */
export function parsePortRequest(text: string, what: string): PortRequest {
  const [, onHost, inWorkspace = onHost] = /^(\d+)(?::(\d+))?$/.exec(text.trim()) ?? [];
  const [hostPort, port] = [Number(onHost), Number(inWorkspace)];
  if (isPortNumber(hostPort) && isPortNumber(port)) return { hostPort, port };
  throw usageFailure(`${what} cannot be "${text}".`, `Give HOST or HOST:CONTAINER, each from 1 to ${LAST_PORT}.`);
}

/** The request as a user would type it. */
export function requestText({ hostPort, port }: PortRequest): string {
  return hostPort === port ? String(port) : `${hostPort}:${port}`;
}

/** Reads an entry of `forwardPorts`. */
export function parseListedPort(entry: string): Destination | undefined {
  const [, host, digits] = /^(?:(\w[\w.-]*):)?(\d+)$/.exec(entry) ?? [];
  const port = Number(digits);
  if (!isPortNumber(port)) return undefined;
  return host === undefined || /^(localhost|127\.0\.0\.1)$/i.test(host) ? { port } : { host, port };
}

/** The ports of the host to try, in order, when this one cannot be had. */
export function substitutesFor(port: number): number[] {
  const first = port < FIRST_UNPRIVILEGED_PORT ? port + UNPRIVILEGED_OFFSET : port + 1;
  return Array.from({ length: MOST_SUBSTITUTES }, (_, index) => first + index).filter(isPortNumber);
}

export function isSameDestination(one: Destination, other: Destination): boolean {
  return one.port === other.port && one.host === other.host;
}

export function describeDestination({ host, port }: Destination): string {
  return `${host ? `${host}:` : 'port '}${port} in the workspace`;
}

function isPortNumber(port: number): boolean {
  return port >= 1 && port <= LAST_PORT;
}
