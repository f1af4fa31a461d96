import { addPort, listPorts, type PortRow, removePort } from '../access/port-commands.ts';
import { selectTarget } from '../session/workspace.ts';
import { FILTER_SETTINGS } from '../settings/uses.ts';
import { note } from '../system/dialog.ts';
import { usageFailure } from '../system/errors.ts';
import { type Command, type Definition, type Invocation, specOf } from './command.ts';
import { print, printJson } from './output.ts';
import { printTable } from './table.ts';

const OF_WORKSPACE = { settings: FILTER_SETTINGS, onlyFindsWorktree: true };

const LIST: Command = {
  ...OF_WORKSPACE,
  usage: 'ports list',
  describe: 'List the forwarded ports, and the servers that have none',
  options: ['json', 'all'],
  run: list,
};

export const command: Definition = {
  ...LIST,
  remark: 'A session has ports only while it has a client or a turn. --all lists those of every workspace.',
  subcommands: [
    LIST,
    changing('ports add PORT', 'Forward HOST[:CONTAINER] for as long as the running sessions are in use', addPort),
    changing('ports remove PORT', 'Close a forwarded port and its connections', removePort),
  ],
};

function changing(usage: string, describe: string, change: typeof addPort): Command {
  async function run(invocation: Invocation): Promise<void> {
    const [port] = invocation.operands;
    if (port === undefined) throw usageFailure('This needs a port.', 'Give one such as 3000, or 8080:3000.');
    print(await change(await selectTarget(specOf(invocation)), port));
  }
  return { ...OF_WORKSPACE, usage, describe, mostOperands: 1, run };
}

async function list(invocation: Invocation): Promise<void> {
  const { all = false, json } = invocation.options;
  const target = all ? undefined : await selectTarget(specOf(invocation));
  const rows = await listPorts(target?.key);
  if (json) return printJson(rows ?? []);
  const whose = target ? ` of ${target.name}` : '';
  if (!rows) return note(`No session${whose} is in use, so no port${whose && ' of it'} is forwarded.`);
  if (rows.length === 0) return note(`No port${whose} is forwarded. \`codex-devpod ports add PORT\` adds one.`);
  const titles = ['ON THE HOST', 'PORT', 'PROGRAM', 'FROM', ...(all ? ['WORKSPACE'] : [])];
  printTable(
    [titles, ...rows.map(cellsOf)],
    titles.map(() => ({})),
  );
}

function cellsOf({ hostPort, host, port, program, source, location }: PortRow): string[] {
  const onHost = hostPort === null ? 'not forwarded' : `localhost:${hostPort}`;
  return [onHost, host ? `${host}:${port}` : String(port), program ?? '', source ?? '', location];
}
