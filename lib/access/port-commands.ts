import { Holder } from '../control/holders.ts';
import { warn } from '../system/dialog.ts';
import { Failure, hasCode, messageOf, usageFailure } from '../system/errors.ts';
import type { WorkspaceTarget } from '../workspace/workspace.ts';
import { oneForEachPort } from './new-servers.ts';
import {
  addToEach,
  OWN_PORTS,
  type PortHolder,
  type PortMethods,
  type PortOwner,
  type PortsReport,
  type PortSource,
} from './port-holders.ts';
import { describeDestination, parsePortRequest, requestText } from './port-request.ts';

const ANSWER_LIMIT_MS = 5000;
/** A workspace may have to be asked, or the other processes in their turn. */
const WORK_LIMIT_MS = 15_000;
const TUI_USAGE = 'Send \\ports, \\ports add HOST[:CONTAINER] or \\ports remove PORT.';

type Target = Pick<WorkspaceTarget, 'key' | 'name'>;

/** A forward, or else a server that has none. */
export interface PortRow {
  workspace: string;
  /** The workspace's folder or address. */
  location: string;
  port: number;
  /** Set if the port is that of another service, beside the workspace. */
  host: string | null;
  hostPort: number | null;
  source: PortSource | null;
  program: string | null;
}

/** The ports of one workspace, or of all. Undefined if no session is in use. */
export async function listPorts(workspace?: string): Promise<PortRow[] | undefined> {
  const sessions = await sessionsInUse(workspace);
  if (sessions.length === 0) return undefined;
  const looks = holdersOf(sessions).map((holder) =>
    holder.askWithin(WORK_LIMIT_MS, (methods) => methods.listServers(workspace)).catch(() => undefined),
  );
  const found = (await Promise.all(looks)).flatMap((reports) => reports ?? []);
  const owners = [...new Map(sessions.map((owner) => [owner.network, owner])).values()];
  return owners
    .sort((a, b) => a.location.localeCompare(b.location))
    .flatMap(({ network, name, location }) => {
      const isOwn = (other: PortOwner): boolean => other.network === network;
      const all = sessions.filter(isOwn).flatMap(({ forwards }) => forwards);
      const forwards = [...new Map(all.map((forward) => [forward.hostPort, forward])).values()];
      const servers = oneForEachPort(found.filter(isOwn).flatMap((report) => report.servers));
      const row = (port: number, host?: string): PortRow => {
        const program = (!host && servers.find((server) => server.port === port)?.program) || null;
        return { workspace: name, location, port, host: host ?? null, hostPort: null, source: null, program };
      };
      const unforwarded = servers.filter(({ port }) => !forwards.some((one) => !one.host && one.port === port));
      return [
        ...forwards.map(({ port, host, hostPort, source }) => ({ ...row(port, host), hostPort, source })),
        ...unforwarded.map(({ port }) => row(port)),
      ];
    });
}

/** Adds a forward to every session of the workspace that is in use, and says so. */
export async function addPort({ key, name }: Target, text: string): Promise<string> {
  const request = parsePortRequest(text, 'The port');
  const add = async (holder: PortHolder): Promise<number> =>
    (await holder.askWithin(WORK_LIMIT_MS, (methods) => methods.addPort(key, request))) ?? 0;
  const count = await addToEach(holdersOf(await sessionsInUse(key)), add);
  if (count === 0) {
    const fix = `Start one with -p ${requestText(request)}: the TUI, exec and shell all take it.`;
    throw new Failure('not-running', `No session of ${name} is in use, and a port needs one.`, { fix });
  }
  const sessions = count === 1 ? 'its session has' : `one of its ${count} sessions has`;
  const news = `localhost:${request.hostPort} leads to ${describeDestination(request)} ${name}`;
  return `${news}, for as long as ${sessions} a client or a turn.`;
}

/** A single number is a port of the host or, if no forward has that, of the workspace. */
export async function removePort({ key, name }: Target, text: string): Promise<string> {
  const { hostPort, port } = parsePortRequest(text, 'The port');
  const isPair = text.includes(':');
  const sessions = await sessionsInUse(key);
  const all = sessions.flatMap(({ forwards }) => forwards);
  const onHost = all.filter((one) => one.hostPort === hostPort && (!isPair || one.port === port));
  const meant = onHost.length > 0 || isPair ? onHost : all.filter((one) => one.port === port);
  if (meant.length === 0) {
    const fix = '`codex-devpod ports --all` lists the ports of every workspace.';
    throw new Failure('not-found', `${name} has no forwarded port ${text.trim()}.`, { fix });
  }
  const lines = new Map<number, string>();
  for (const forward of meant) {
    const isListed = meant.some((one) => one.hostPort === forward.hostPort && one.source === 'forwardPorts');
    const later = isListed ? ' It is in "forwardPorts", so it comes back the next time that a session is used.' : '';
    lines.set(
      forward.hostPort,
      `localhost:${forward.hostPort} no longer leads to ${describeDestination(forward)} ${name}.${later}`,
    );
  }
  for (const holder of holdersOf(sessions)) {
    for (const removed of lines.keys())
      await holder.askWithin(WORK_LIMIT_MS, (methods) => methods.removePort(key, removed));
  }
  return [...lines.values()].join('\n');
}

/** Answers `\ports` in the TUI. */
export async function portsInTui(target: Target, [action = 'list', text, ...rest]: string[]): Promise<string> {
  if (action === 'add' && text && rest.length === 0) return addPort(target, text);
  if (action === 'remove' && text && rest.length === 0) return removePort(target, text);
  if (action !== 'list' || text) throw usageFailure('That is not a way to use \\ports.', TUI_USAGE);
  const lines = ((await listPorts(target.key)) ?? []).map(({ hostPort, host, port, program }) => {
    const what = `${describeDestination({ host: host ?? undefined, port })}${program ? ` (${program})` : ''}`;
    return hostPort === null ? `A server on ${what} is not forwarded.` : `localhost:${hostPort} leads to ${what}.`;
  });
  return [...(lines.length > 0 ? lines : ['No port is forwarded.']), TUI_USAGE].join('\n');
}

type HeldSession = PortsReport & { holder: PortHolder };

async function sessionsInUse(workspace: string | undefined): Promise<HeldSession[]> {
  const lists = [OWN_PORTS, ...Holder.others<PortMethods>()].map(async (holder) => {
    const listing = holder.askWithin(ANSWER_LIMIT_MS, (methods) => methods.listPorts(workspace));
    const reports = await listing.catch((error: unknown) => {
      if (!hasCode(error, 'service-silent')) throw error;
      warn(`${messageOf(error)} Its ports are left out.`);
    });
    return (reports ?? []).map((report) => ({ ...report, holder }));
  });
  return (await Promise.all(lists)).flat();
}

function holdersOf(sessions: HeldSession[]): PortHolder[] {
  return [...new Set(sessions.map(({ holder }) => holder))];
}
