import { expect, it } from 'vitest';
import { audit } from '../../bench/stress/work/audit.ts';

const [TASK, TURN] = ['task-local-0-0.0', 'tui-0.1'];

/** A merged task, a turn in the TUI, a commit of the user's, and a command that a kill cut off. */
function soundTrial() {
  const command = (id) => ({
    ...{ id, job: id.split('.')[0], from: 0, to: 1000 },
    output: `committed ${id};\nserved ${id};\nfsck 0\nfound 0\ndone ${id};`,
  });
  return {
    tasks: [{ name: 'task-local-0', id: 'a', isAccepted: true, answers: [TASK], ending: 'merged' }],
    turns: [{ job: 'tui-0', answer: TURN }],
    commands: [TASK, TURN].map(command),
    requests: { allowed: [TASK, TURN], denied: [] },
    hostCommits: ['host-1'],
    setbacks: [{ what: 'task new', from: 20_000, to: 21_000, excuses: ['service'] }],
    kills: [{ victim: 'service', at: 20_500 }],
    records: [{ name: 'task-local-0', state: 'merged' }],
    runs: [{ source: 'task:a', state: 'succeeded' }],
    shopLines: [TASK],
    checkoutLines: [TURN],
    subjects: { shop: [TASK], checkout: ['host-1', TURN], container: ['host-1', TURN] },
    branch: ['host-1', TURN],
    agentCommits: [TURN],
    fsck: [{ repository: 'shop', status: 0, stderr: '' }],
  };
}

const printing =
  (before, after) =>
  ({ commands: [first] }) =>
    (first.output = first.output.replace(before, after));

it.each([
  ['nothing', () => {}, undefined],
  ['a lost task', ({ records }) => records.pop(), 'Tasks'],
  ['a turn done twice', ({ runs }) => runs.push(runs[0]), 'Tasks'],
  ['lost work', ({ shopLines }) => shopLines.pop(), 'Finished work'],
  ['a commit lost in a merge', ({ subjects }) => subjects.shop.pop(), 'Finished work'],
  ['discarded work', ({ tasks, records }) => (tasks[0].ending = records[0].state = 'discarded'), 'Finished work'],
  ['an answer with no work', ({ checkoutLines }) => checkoutLines.pop(), 'Answered turns'],
  ['a doubled command', ({ requests }) => requests.allowed.push(TASK), 'Commands'],
  ["a lost commit of the user's", ({ branch }) => branch.shift(), "The host's commits"],
  ["a lost commit of an agent's", ({ subjects }) => subjects.checkout.pop(), "The container's commits"],
  ['a container that is behind', ({ subjects }) => subjects.container.shift(), "The host's branch"],
  ['a damaged repository', ({ fsck }) => (fsck[0].status = 2), 'Repositories'],
  ['a damaged copy', printing('fsck 0', 'fsck 2'), 'Workspaces: pass'],
  ['a secret', printing('found 0', 'found 0\nfound 2'), 'Workspaces: a search'],
  ['a search that finds nothing', printing('found 0', ''), 'Workspaces: a search'],
  ['a gate that stays shut', printing('served', ''), 'Gate: the allowed'],
  ['a gate that is open', ({ requests }) => requests.denied.push(TASK), 'Gate: the denied'],
  ['a failure with no cause', ({ kills }) => (kills[0].victim = 'tui'), 'Failures'],
])('the audit of work finds %s', (_name, spoil, check) => {
  const trial = soundTrial();
  spoil(trial);
  const failed = audit(trial, trial).filter(({ faults }) => faults.length > 0);
  expect(failed.map((one) => one.check.slice(0, check?.length))).toEqual(check ? [check] : []);
});
