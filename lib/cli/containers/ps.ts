import { COMPOSE_SERVICE, type PublishedPort } from '../../engines/engine.ts';
import { lastDiskUse, measureDiskUse } from '../../runtimes/disk-use.ts';
import { concernsUs, otherTurns, overview, type WorkspaceOverview } from '../../service/workspaces/overview.ts';
import { note, warn } from '../../system/dialog.ts';
import { messageOf } from '../../system/errors.ts';
import { homeFolder, isWithin } from '../../system/paths.ts';
import { sizeText } from '../../system/wording.ts';
import { recallIfWhole } from '../../workspace/memory.ts';
import type { Definition, Invocation } from '../command.ts';
import { printJson } from '../output.ts';
import { printTable } from '../table.ts';

const ANSWER_LIMIT_MS = 3000;
const HEADINGS = ['NAME', 'STATE', 'CODEX', 'PORTS', 'DISK', 'LOCATION'];
const COLUMNS = [{ most: 40 }, {}, {}, { shrinksTo: 20 }, {}, { shrinksTo: 12 }];
/** In the order in which they need the user. */
const ACTIVITIES = ['needs-you', 'working', 'open', 'warm', null] as const;

/** A workspace as `ps --json` prints it. */
interface Row {
  name: string;
  /** A folder, or an address such as `ssh://HOST`. */
  location: string | null;
  runtime: string | null;
  /** Whether codex-devpod made its container. */
  ours: boolean;
  state: string;
  activity: (typeof ACTIVITIES)[number];
  conversations: { id: string; shortId: string; title: string; state: string; pid: number | null }[];
  /** The ports that sessions forward to this machine's loopback. */
  forwardedPorts: { hostPort: number; port: number; host?: string }[];
  containers: { id: string; name: string; service: string | null; state: string; ports: PublishedPort[] }[];
  disk: { bytes: number; measuredAt: string } | null;
}

export const command: Definition = {
  remark: 'DISK is the latest figure, which the service renews while a workspace has a session.',
  options: ['size', 'json'],
  run,
};

async function run({ options }: Invocation): Promise<void> {
  const { workspaces, problems } = await overview(ANSWER_LIMIT_MS);
  const listed = workspaces.filter(concernsUs);
  for (const { message } of problems) warn(`The list may be incomplete. ${message}`);
  if (options.size) await Promise.all(listed.map(measure));
  const rank = ({ activity, state }: Row): number => ACTIVITIES.indexOf(activity) + Number(state !== 'running') / 2;
  const rows = listed.map(rowOf).sort((a, b) => rank(a) - rank(b) || Number(a.name > b.name) - Number(a.name < b.name));
  if (options.json) printJson(rows);
  else if (rows.length === 0) note('No workspace has a container of ours or a session.');
  else printTable([HEADINGS, ...rows.flatMap(linesOf)], COLUMNS);
}

async function measure({ name, stack }: WorkspaceOverview): Promise<void> {
  if (stack) await measureDiskUse(stack).catch((error: unknown) => warn(`Cannot measure ${name}. ${messageOf(error)}`));
}

function rowOf(workspace: WorkspaceOverview): Row {
  const { key, name, stack, sessions, conversations } = workspace;
  const states = [...conversations.map(({ state }) => state), ...otherTurns(workspace).map(({ activity }) => activity)];
  const isOpen = conversations.length > 0 || sessions.some(({ clients }) => clients > 0);
  const present: (string | false)[] = [...states, isOpen && 'open', sessions.length > 0 && 'warm'];
  const disk = stack && lastDiskUse(stack);
  const request = stack?.folder ? undefined : recallIfWhole(key).request;
  return {
    name,
    location: stack?.folder ?? stack?.address ?? request?.workspace ?? null,
    runtime: stack?.runtime ?? null,
    ours: stack?.isOurs ?? false,
    state: stack && stack.state !== 'unknown' ? stack.state : sessions.length > 0 || isOpen ? 'connected' : 'unknown',
    activity: ACTIVITIES.find((activity) => activity && present.includes(activity)) ?? null,
    conversations: conversations.map(({ id, shortId, title, state, pid }) => ({ id, shortId, title, state, pid })),
    forwardedPorts: sessions.flatMap(({ ports = [] }) => ports),
    containers: (stack?.containers ?? []).map(({ id, name: named, labels, state, ports = [] }) => ({
      id,
      name: named,
      service: labels[COMPOSE_SERVICE] ?? null,
      state,
      ports,
    })),
    disk: disk ? { bytes: disk.bytes, measuredAt: new Date(disk.measuredAt).toISOString() } : null,
  };
}

/** A line for the workspace, and one for each of its Compose services. */
function linesOf({
  name,
  location,
  state,
  activity,
  conversations,
  forwardedPorts,
  containers,
  disk,
}: Row): string[][] {
  const [main, services] = state === 'removed' ? [undefined, containers] : [containers[0], containers.slice(1)];
  const ids = conversations.filter((one) => one.state === activity).map(({ shortId }) => shortId);
  const forwarded = forwardedPorts.map(({ hostPort, port, host }) => `${hostPort}->${host ? `${host}:` : ''}${port}`);
  const codex = [activity ?? '-', ...ids.slice(0, 1), ...(ids.length > 1 ? [`+${ids.length - 1}`] : [])].join(' ');
  return [
    [
      name,
      state,
      codex,
      portsText(main?.ports, forwarded),
      disk ? sizeText(disk.bytes) : '-',
      shortened(location ?? '-'),
    ],
    ...services.map((one) => [`- ${one.service ?? one.name}`, one.state, '', portsText(one.ports)]),
  ];
}

/** A port that other machines can reach is marked with its address, or with `*` for every address. */
function portsText(published: PublishedPort[] = [], forwarded: string[] = []): string {
  const texts = published.map(({ address, hostPort, port, protocol }) => {
    const place = /^(127\.|::1$)/.test(address) ? '' : `${['0.0.0.0', '::'].includes(address) ? '*' : address}:`;
    return `${place}${hostPort}->${port}${protocol === 'tcp' ? '' : `/${protocol}`}`;
  });
  return [...new Set([...forwarded, ...texts])].join(', ') || '-';
}

function shortened(location: string): string {
  const home = homeFolder();
  return location.startsWith('/') && home !== '/' && isWithin(home, location)
    ? `~${location.slice(home.length)}`
    : location;
}
