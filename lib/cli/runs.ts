import { cancelRun, requireRun, retryRun } from '../runs/by-hand.ts';
import { eachRun, runRecordOf } from '../runs/history.ts';
import { openQueue } from '../runs/queue.ts';
import type { Run } from '../runs/run.ts';
import { SESSION_SETTINGS, without } from '../settings/uses.ts';
import { note } from '../system/dialog.ts';
import { Failure } from '../system/errors.ts';
import { wholeNumber } from '../system/whole-number.ts';
import { localTime } from '../system/wording.ts';
import { type Definition, type Invocation } from './command.ts';
import { factLines, print, printJson, printJsonList } from './output.ts';
import { printTable } from './table.ts';

const SHOWN = 30;
/** What must be running for a queued run to start, by its cause. */
const EXECUTORS = {
  file: 'its monitor or the service',
  trigger: 'the service',
  task: 'the service',
  gateway: '`codex-devpod serve` for its workspace',
};

export const command: Definition = {
  options: ['json', 'limit', 'before', 'state', 'source'],
  run: list,
  subcommands: [
    {
      usage: 'runs show ID',
      describe: "Show a run's prompt, outcome and answer",
      options: ['json'],
      mostOperands: 1,
      run: show,
    },
    {
      usage: 'runs resume ID',
      describe: "Continue a run's conversation in the TUI",
      settings: without(SESSION_SETTINGS, 'worktree'),
      mostOperands: 1,
      run: resume,
    },
    {
      usage: 'runs retry ID',
      describe: 'Queue a run that did not succeed again, or end the wait of a queued one',
      settings: ['service'],
      mostOperands: 1,
      run: retry,
    },
    {
      usage: 'runs cancel ID',
      describe: 'End a queued or running run, with no retry',
      mostOperands: 1,
      run: cancel,
    },
  ],
};

function list({ options, cleanup }: Invocation): void {
  const { limit = SHOWN, before, state, source } = options;
  const runs = eachRun(openQueue(cleanup).store, { limit, before, state, source });
  if (options.json) return printJsonList(runs, runRecordOf);
  const rows = Array.from(runs, rowOf);
  if (rows.length === 0) note('There are no such runs. `task new`, `trigger add`, `monitor` and `serve` make them.');
  else printRuns(rows);
  if (rows.length === limit) note(`For older ones, add --before ${rows.at(-1)?.[0]}.`);
}

function show(invocation: Invocation): void {
  const found = namedRun(invocation);
  if (invocation.options.json) printJson(runRecordOf(found));
  else print(details(found));
}

/** Opens a run's conversation in the TUI, with the workspace and settings that the run had. */
async function resume(invocation: Invocation): Promise<number> {
  const { id, conversationId, launch } = namedRun(invocation);
  if (conversationId === undefined) {
    throw new Failure('no-conversation', `Run ${id} has no conversation: it has not started.`, {
      fix: `See \`codex-devpod runs show ${id}\`.`,
    });
  }
  const { resumeAt, specOfLaunch } = await import('./conversations/resume.ts');
  return resumeAt({ id: conversationId, spec: await specOfLaunch(launch, invocation) }, [], invocation);
}

async function retry({ operands: [given = ''], options, cleanup }: Invocation): Promise<void> {
  const id = wholeNumber(given, "A run's id");
  const queue = openQueue(cleanup);
  const queued = requireRun(queue, retryRun(queue, id));
  print(String(queued.id));
  note(queued.id === id ? `Run ${id} will be tried at once.` : `Run ${queued.id} repeats run ${id}.`);
  const { summonService } = await import('./service/summon.ts');
  if (queued.cause === 'gateway' || !(await summonService(queue.store, options)))
    note(`It needs ${EXECUTORS[queued.cause]} to be running.`);
}

async function cancel({ operands: [given = ''], cleanup }: Invocation): Promise<void> {
  const id = wholeNumber(given, "A run's id");
  const run = await cancelRun(openQueue(cleanup), id);
  note(run.state === 'cancelled' ? `Run ${id} is cancelled.` : `Run ${id} has ended already: ${run.state}.`);
}

function namedRun({ operands: [id = ''], cleanup }: Invocation): Run {
  return requireRun(openQueue(cleanup), wholeNumber(id, "A run's id"));
}

function rowOf(run: Run): string[] {
  return [String(run.id), run.state, localTime(run.queuedAt), duration(run), run.launch.name, run.cause, run.title];
}

function printRuns(rows: string[][]): void {
  const columns = [{}, {}, {}, {}, { most: 24, shrinksTo: 12 }, {}, { shrinksTo: 20 }];
  printTable([['ID', 'STATE', 'QUEUED', 'TOOK', 'WORKSPACE', 'CAUSE', 'TITLE'], ...rows], columns);
}

function details(run: Run): string {
  const { inputTokens, cachedInputTokens, outputTokens } = run;
  const facts = {
    State: run.state,
    Cause: `${run.title} (${run.source})`,
    Workspace: run.launch.name,
    Queued: localTime(run.queuedAt),
    'Next try': run.state === 'queued' && run.notBefore > Date.now() && localTime(run.notBefore),
    Started: run.startedAt && localTime(run.startedAt),
    Took: duration(run),
    'Retry of': run.retryOf,
    Tokens: inputTokens !== undefined && `${inputTokens} in (${cachedInputTokens} cached), ${outputTokens} out`,
    Resume: run.conversationId && `codex-devpod runs resume ${run.id}`,
  };
  const texts = {
    [run.state === 'queued' ? 'Waits for' : 'Problem']: run.error,
    Declined: run.declined?.join('\n'),
    Prompt: run.prompt,
    Answer: run.answer,
  };
  const sections = Object.entries(texts).flatMap(([name, text]) => (text ? `\n${name}:\n${text}` : []));
  return [...factLines(facts, 10), ...sections].join('\n');
}

function duration({ startedAt, endedAt = Date.now() }: Run): string {
  return startedAt === undefined ? '' : `${((endedAt - startedAt) / 1000).toFixed(1)} s`;
}
