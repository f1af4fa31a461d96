import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import path from 'node:path';
import { decisionLog } from '../../lib/gate/log.ts';
import { projectKey } from '../../lib/workspace/keys.ts';
import { withToolStore } from '../../mcp/frame/tool-store.ts';
import { Inbox } from '../../mcp/packs/people/inbox.ts';
import { CLI, type Host, type RunOptions } from '../../tests/support/host.ts';
import { type Contender, interleave, timed, timeProgram } from '../measure.ts';
import { withStateHome } from '../state-home.ts';
import { greetStdioServer } from '../stdio-server.ts';
import type { Row } from '../table.ts';

const IDENTITY = { GIT_AUTHOR_NAME: 'T', GIT_COMMITTER_NAME: 'T', EMAIL: 't@example.com' };

/** By the row's name. */
type Contenders = Record<string, Contender>;

/** Commands that open no workspace, each beside the start of Node. */
export async function onHost(host: Host): Promise<Row[]> {
  Object.assign(host.env, IDENTITY);
  const contenders = {
    '`completion bash`': cli(host, ['completion', 'bash'], '_codex_devpod'),
    'Tab, after `wor`': cli(host, ['__complete', 'codex-devpod wor'], 'worktree'),
    '`tools list`': cli(host, ['tools', 'list'], 'files'),
    '`mcp all`, to its list of tools': timed(() => listTools(host), 'file_read'),
    '`clean --dry-run`': cli(host, ['clean', '--dry-run', '--json'], '"dryRun"'),
    '`monitor list`': cli(host, ['monitor', 'list', '--json'], '['),
    '`ports --all`': cli(host, ['ports', '--all', '--json'], '['),
    ...(await gateRecords(host, 10)),
    ...(await gateRecords(host, 60_000)),
    ...worktrees(host, 1),
    ...worktrees(host, 50),
    ...triggers(host, 10),
    ...triggers(host, 1000),
    ...(await inbox(host, 10)),
    ...(await inbox(host, 10_000)),
    ...harness(host, 10),
    ...harness(host, 1000),
  };
  const node: Contender = () => timeProgram(host, [process.execPath, '-e', '0'], '');
  const { node: theirs, ...samples } = await interleave({ ...contenders, node }, { runs: 5, warmUps: 1, restMs: 0 });
  return Object.entries(samples).map(([name, ours]) => ({
    path: name,
    ours,
    baseline: '`node -e 0`',
    theirs,
    unit: 'ms',
  }));
}

function cli(host: Host, args: string[], expected: string, options?: RunOptions): Contender {
  return () => timeProgram(host, [process.execPath, CLI, ...args], expected, options);
}

async function listTools(host: Host): Promise<unknown> {
  const server = await greetStdioServer(host, [process.execPath, CLI, 'mcp', 'all']);
  return server.call('tools/list').finally(() => void server.close());
}

async function gateRecords(host: Host, count: number): Promise<Contenders> {
  const cwd = path.dirname(host.write({ [`gated-${count}/.devcontainer.json`]: { image: 'debian' } }));
  const env = { XDG_STATE_HOME: `${cwd}-state` };
  await withStateHome(env.XDG_STATE_HOME, async () => {
    const record = decisionLog(projectKey(cwd, '.devcontainer.json'));
    for (let n = 1; n <= count; n++) record({ host: `${n}.example`, port: 443, verdict: 'refused', reason: 'no rule' });
  });
  const network = (args: string[], expected: string): Contender =>
    cli(host, ['--runtime', 'docker', 'network', ...args], expected, { cwd, env });
  return {
    [`\`network allow\`, ${counted(count)} decisions`]: network(['allow', 'shop.example'], 'Allowed'),
    [`\`network list\`, ${counted(count)} decisions`]: network(['list'], 'shop.example'),
    [`\`network log\`, ${counted(count)} decisions`]: network(['log'], `${count}.example`),
  };
}

function worktrees(host: Host, count: number): Contenders {
  const cwd = path.dirname(host.write({ [`repository-${count}/README.md`]: 'A shop.\n' }));
  const git = (...args: string[]): Buffer => execFileSync('git', args, { cwd, env: host.env, stdio: 'pipe' });
  git('init');
  git('add', '--all');
  git('commit', '--message', 'First');
  for (let n = 1; n <= count; n++) git('worktree', 'add', `${cwd}-worktrees/task-${n}`);
  return { [`\`worktree list\`, ${counted(count)}`]: cli(host, ['worktree', 'list'], `task-${count}`, { cwd }) };
}

/** Each import is into an empty store, which the two commands after it then read. */
function triggers(host: Host, count: number): Contenders {
  const records = Array.from({ length: count }, (_, index) => ({
    id: `report-${index + 1}`,
    title: `Report ${index + 1}`,
    prompt_text: 'Summarise the orders of the day.',
    schedule: { mode: 'daily', time: `${10 + (index % 14)}:${10 + (index % 50)}`, timezone: 'Europe/Lisbon' },
  }));
  const file = host.write({ [`triggers-${count}/triggers.json`]: { version: 1, triggers: records } });
  const options = { cwd: path.dirname(file), env: { XDG_STATE_HOME: '' } };
  const trigger = (...args: string[]): Contender =>
    cli(host, ['--runtime', 'local', 'trigger', ...args], `Report ${count}`, options);
  let round = 0;
  return {
    [`\`trigger import\`, ${counted(count)}`]: () => {
      options.env.XDG_STATE_HOME = path.join(options.cwd, `state-${++round}`);
      return trigger('import', '--disabled', file)();
    },
    [`\`trigger export\`, ${counted(count)}`]: trigger('export'),
    [`\`trigger list\`, ${counted(count)}`]: trigger('list'),
  };
}

async function inbox(host: Host, count: number): Promise<Contenders> {
  const env = { XDG_STATE_HOME: path.join(host.root, `inbox-${count}`) };
  const report = { workspace: 'shop', conversationId: null, kind: 'report', details: '{}' } as const;
  await withStateHome(env.XDG_STATE_HOME, () =>
    withToolStore((store) =>
      store.transaction(() => {
        // One project may send only so many in an hour.
        for (let n = 1; n <= count; n++) new Inbox(store).add({ ...report, project: `${n % 100}`, text: `Done ${n}.` });
      }),
    ),
  );
  return { [`\`inbox\`, ${counted(count)} reports`]: cli(host, ['inbox'], `Done ${count}.`, { env }) };
}

function harness(host: Host, count: number): Contenders {
  const source = path.join(host.root, `template-${count}`);
  for (let n = 1; n <= count; n++) host.write({ [`${source}/part-${n % 20}/note-${n}.md`]: `Note ${n}.\n` });
  let round = 0;
  return {
    [`\`harness\`, ${counted(count)} files`]: () => {
      const cwd = `${source}-project-${++round}`;
      mkdirSync(cwd);
      return cli(host, ['--yes', 'harness', source], `Committed ${count} files`, { cwd })();
    },
  };
}

function counted(count: number): string {
  return count.toLocaleString('en');
}
