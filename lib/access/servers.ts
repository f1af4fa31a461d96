import { readFileSync, readlinkSync } from 'node:fs';
import serversScript from '../../remote-scripts/servers.sh';
import { fieldsOf } from '../system/fields.ts';
import { ifPossible } from '../system/if-possible.ts';
import type { PortAttributes } from '../workspace/workspace.ts';
import type { ConnectedWorkspace } from './forwarded.ts';

/** The script's status in a workspace that has no `/proc/net`. */
const CANNOT_TELL = 3;
/** The kernel counts a process's start in hundredths of a second. */
const TICK_MS = 10;
/** The addresses that a forward reaches, as the kernel writes them: any, 127.0.0.1, ::1, and IPv4 within IPv6. */
const REACHABLE = /^(0{8}|0100007F|0{32}|0{24}01000000|0{16}FFFF0000(0{8}|0100007F))$/;
const SOCKET = /^ *\d+: ([\dA-F]+):([\dA-F]{4}) \S+ 0A \S+ \S+ \S+ +(\d+) +\d+ (\d+)/gm;
const PROCESS = /^process (?:self|\[(\d+)\]) \d+ \((.*)\) (?:\S+ ){19}(\d+) /gm;
/** Codex and the agents that carry our link have listeners of their own. */
const OUR_PROGRAMS = /^(codex|devpod|devsy)\b/;

/** A TCP socket that listens in the workspace, where a forward can reach it. */
export interface ListeningSocket {
  port: number;
  inode: string;
  uid: string;
}

export interface Server extends ListeningSocket {
  /** Undefined, like its age, if the process is another user's. */
  program?: string;
  ageMs?: number;
  /** The project does not want to hear of this port. */
  isSilent: boolean;
}

/** The listening sockets without their programs, which takes only two files. Undefined if the workspace cannot tell. */
export async function findSockets(connected: ConnectedWorkspace): Promise<ListeningSocket[] | undefined> {
  const output = await look(connected, '');
  return output === undefined ? undefined : parseSockets(output);
}

/** The user's servers. Undefined if the workspace cannot tell, or has the host's own network and needs no forward. */
export async function findServers(connected: ConnectedWorkspace): Promise<Server[] | undefined> {
  const output = await look(connected, '1');
  if (output === undefined || output.includes(`\nnetwork ${hostNetwork()}\n`)) return undefined;
  const { abilities, portAttributes = [] } = connected.workspace();
  return parseServers(output, abilities.isContainer, portAttributes);
}

/** Outside a container, the other accounts are other people's. */
export function parseServers(output: string, isContainer: boolean, attributes: PortAttributes[]): Server[] {
  const user = /^user (\d+)$/m.exec(output)?.[1];
  const processes = [...output.matchAll(PROCESS)].map(([, inode, name = '', ticks]) => ({
    inode,
    // A process names itself, and the name is shown beside a command to run.
    program: name.replaceAll(/[^\w.+-]/g, '_').slice(0, 15),
    startedAt: Number(ticks) * TICK_MS,
  }));
  const now = processes.find(({ inode }) => inode === undefined)?.startedAt;
  // Of the processes that share a socket, the oldest opened it.
  const owners = new Map(processes.sort((a, b) => b.startedAt - a.startedAt).map((one) => [one.inode, one]));
  return parseSockets(output).flatMap((socket) => {
    const { program, startedAt } = owners.get(socket.inode) ?? {};
    const action = autoForwardAction(socket.port, attributes);
    if ((!isContainer && socket.uid !== user) || OUR_PROGRAMS.test(program ?? '') || action === 'ignore') return [];
    const ageMs = now === undefined || startedAt === undefined ? undefined : now - startedAt;
    return { ...socket, program, ageMs, isSilent: action === 'silent' };
  });
}

function parseSockets(output: string): ListeningSocket[] {
  return [...output.matchAll(SOCKET)].flatMap(([, address = '', digits = '', uid = '', inode = '']) => {
    const port = parseInt(digits, 16);
    return REACHABLE.test(address) && port > 0 ? { port, inode, uid } : [];
  });
}

/** The port's `onAutoForward`. Later entries win. A key that is a pattern for a command line names no port. */
function autoForwardAction(port: number, entries: PortAttributes[]): unknown {
  const named = entries.flatMap(({ portsAttributes }) => Object.entries(fieldsOf(portsAttributes)));
  const inRange = ([key]: [string, unknown]): boolean => {
    const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(key) ?? [];
    return port >= Number(first) && port <= Number(last);
  };
  const own = named.findLast(([key]) => key === String(port)) ?? named.findLast(inRange);
  const others = entries.findLast(({ otherPortsAttributes }) => otherPortsAttributes)?.otherPortsAttributes;
  return fieldsOf(own ? own[1] : others).onAutoForward;
}

async function look(connected: ConnectedWorkspace, withOwners: string): Promise<string | undefined> {
  const { status, stdout } = await connected.run({ text: serversScript, variables: { with_owners: withOwners } });
  if (status === CANNOT_TELL) return undefined;
  if (status !== 0) throw new Error('The workspace did not list its sockets.');
  return stdout;
}

/** Names the network namespace that we are in, among those of all machines. Undefined except on Linux. */
function hostNetwork(): string | undefined {
  const boot = (): string => readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim();
  return ifPossible(() => `${boot()} ${readlinkSync('/proc/self/ns/net')}`);
}
