import { domainToASCII } from 'node:url';

/** Where a connection is going: a name in lower case or an IPv4 address, and a port. */
export interface Peer {
  host: string;
  port: number;
}

/** `host` may be `*`, or begin with `*.`. */
export interface HostRule {
  host: string;
  port?: number | '*';
}

export const RULE_EXAMPLE = 'a host such as example.com, *.example.com, db.example.com:5432 or example.com:*';
export const WEB_PORTS = [80, 443];
const NAME = /^(?=.{1,253}$)([a-z\d_][a-z\d_-]{0,62}\.)*[a-z_][a-z\d_-]{0,62}$/;
const IPV4 = /^((25[0-5]|(2[0-4]|1\d|[1-9])?\d)(\.(?!$)|$)){4}$/;
const CREDENTIAL = /^(?<variable>[A-Za-z_]\w*)@(?<where>[^=]+)(?:=(?<header>[A-Za-z][\w-]*))?$/;

/** Its last label is no number, so no resolver takes it for an address. */
export function isHostName(name: string): boolean {
  return NAME.test(name);
}

/** Takes a rule as people type or paste it. Undefined if it is none. */
export function parseRule(text: string): HostRule | undefined {
  const [, wildcard = '', name = '', port] =
    /^(?:https?:\/\/)?(\*\.)?([^\s/:\\?#%@]+?)\.?(?::(\d{1,5}|\*))?\/?$/i.exec(text.trim()) ?? [];
  const host = name === '*' || IPV4.test(name) ? name : domainToASCII(name);
  const isValid = isHostName(host) || (!wildcard && (name === '*' || IPV4.test(name)));
  if (!isValid || Number(port) === 0 || Number(port) > 65_535) return undefined;
  return { host: wildcard + host, ...(port && { port: port === '*' ? port : Number(port) }) };
}

export function ruleText({ host, port }: HostRule): string {
  return port === undefined ? host : `${host}:${port}`;
}

/** A rule with no port allows the web's two, and denies every port. */
export function matches({ host, port }: HostRule, peer: Peer, action: 'allow' | 'deny'): boolean {
  const fitsPort = port === undefined ? action === 'deny' || WEB_PORTS.includes(peer.port) : port === peer.port;
  const fitsHost = host.startsWith('*') ? peer.host.endsWith(host.slice(1)) : host === peer.host;
  return fitsHost && (fitsPort || port === '*');
}

/** The narrowest rule that people would type for a connection. */
export function ruleFor({ host, port }: Peer): string {
  return WEB_PORTS.includes(port) ? host : `${host}:${port}`;
}

/** Parses `NAME@HOST[:PORT][=HEADER]`. */
export function parseCredential(text: string): (Peer & { variable: string; header?: string }) | undefined {
  const { variable, where = '', header } = CREDENTIAL.exec(text.trim())?.groups ?? {};
  const { host, port = 443 } = parseRule(where) ?? {};
  return variable && host && !host.startsWith('*') && port !== '*' ? { variable, host, port, header } : undefined;
}
