import { taskSourceOf } from '../../../lib/tasks/task.ts';
import { checked, type Finding } from '../ledger.ts';
import type { Facts } from './facts.ts';
import { answerIn, type Ledger, type Order, type Setback, type Victim } from './ledger.ts';
import { isGated } from './script.ts';

/** Work may begin on a part that has not yet noticed a kill, or during an outage. */
const AFTERMATH_MS = 6000;
const KILLS_OF_A_GATE: Victim[] = ['service', 'app-server', 'container', 'pod', 'link', 'uplink', 'tui', 'editor'];

/** Holds the records, the repositories and what each command printed against the ledger. */
export function audit(ledger: Ledger, facts: Facts): Finding[] {
  const { tasks, turns, commands, requests, hostCommits, setbacks, kills } = ledger;
  const { subjects, agentCommits } = facts;
  const isExcused = ({ from, to, excuses }: Omit<Setback, 'what'>): boolean =>
    kills.some(({ victim, at }) => excuses.includes(victim) && at <= to && from <= at + AFTERMATH_MS);
  const ended = commands.flatMap(({ output = '', to = 0, ...command }) =>
    answerIn(output, command.job) ? [{ ...command, output, to }] : [],
  );
  const gated = ended.filter(({ id }) => isGated(id));
  const once = (all: string[], where: string) => (one: string) =>
    count(all, one) !== 1 && `${one} is ${count(all, one)} times in ${where}`;
  const written = [...facts.shopLines, ...facts.checkoutLines];

  return [
    checked(
      'Tasks: stored once, answered once a prompt, and closed',
      tasks.filter(({ id, isAccepted }) => id ?? isAccepted),
      (order) => taskFault(order, facts),
    ),
    checked(
      "Finished work: on the user's branch once, unless discarded",
      tasks.filter(({ ending }) => ending),
      (order) => workFault(order, ledger, facts),
    ),
    checked(
      'Answered turns of the TUI and the editor: their work is there',
      turns.flatMap(({ answer }) => answer ?? []),
      once(facts.checkoutLines, 'the checkout'),
    ),
    checked(
      'Commands: none ran twice',
      commands,
      ({ id }) => Math.max(count(written, id), count(requests.allowed, id)) > 1 && `${id} ran twice`,
    ),
    checked("The host's commits: on its branch", hostCommits, once(facts.branch, "the checkout's branch")),
    checked("The container's commits: reachable on the host", agentCommits, once(subjects.checkout, 'the checkout')),
    checked("The host's branch: in the container", facts.branch, once(subjects.container, 'the container')),
    checked(
      'Repositories: pass `git fsck` at the end',
      facts.fsck,
      ({ repository, status, stderr }) => status !== 0 && `fsck of the ${repository}: ${stderr}`,
    ),
    checked(
      'Workspaces: pass `git fsck` in each command',
      ended,
      ({ id, output }) => !/^fsck 0/m.test(output) && `${id}: ${output}`,
    ),
    checked(
      'Workspaces: a search finds the decoy and no secret',
      ended,
      ({ id, output }) => output.match(/^found \d+/gm)?.join() !== 'found 0' && `${id}: ${output}`,
    ),
    checked(
      'Gate: the allowed server answers, unless a kill hit',
      gated,
      ({ id, output, from, to }) =>
        !output.includes(`served ${id};`) && !isExcused({ from, to, excuses: KILLS_OF_A_GATE }) && `${id}: ${output}`,
    ),
    checked(
      'Gate: the denied server is never reached',
      gated,
      ({ id }) => requests.denied.includes(id) && `${id} passed the gate`,
    ),
    checked(
      'Failures that a user saw: each after a kill that explains it',
      setbacks,
      (setback) => !isExcused(setback) && setback.what,
    ),
  ];
}

function taskFault({ name, id = '', answers, ending, fault }: Order, { records, runs }: Facts): string | false {
  const states = records.filter((record) => record.name === name).map(({ state }) => state);
  if (fault) return fault;
  if (states.length !== 1 || states[0] !== ending) return `${name} should be ${ending}, and is [${states.join()}]`;
  const successes = runs.filter(({ source, state }) => source === taskSourceOf({ id }) && state === 'succeeded');
  return successes.length !== answers.length && `${name} had ${answers.length} prompts and ${successes.length} answers`;
}

function workFault(
  { name, answers, ending }: Order,
  { commands }: Ledger,
  { shopLines, subjects }: Facts,
): string | false {
  if (ending === 'discarded')
    return shopLines.some((line) => line.startsWith(`${name}-`)) && `${name} was not discarded`;
  const lost = answers.find((id) => count(shopLines, id) !== 1);
  if (lost) return `${lost} was ${ending}, and is ${count(shopLines, lost)} times in the shop`;
  const committed = commands.filter(({ id, output }) => answers.includes(id) && output?.includes(`committed ${id};`));
  const wrong = committed.find(({ id }) => count(subjects.shop, id) !== Number(ending === 'merged'));
  return wrong !== undefined && `${wrong.id} was ${ending}, and has ${count(subjects.shop, wrong.id)} commits`;
}

function count(all: string[], one: string): number {
  return all.filter((item) => item === one).length;
}
