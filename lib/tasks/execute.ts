import { holderOf } from '../conversations/claims.ts';
import { sendCommit } from '../git/copy/send.ts';
import type { Bridges, WarmBridge } from '../runs/bridges.ts';
import { type Execution, executeRun, type StopReason } from '../runs/execute.ts';
import type { RunOutcome } from '../runs/run.ts';
import { withVariablesOf } from '../runs/variables.ts';
import { withUser } from '../system/dialog.ts';
import { adviceOf, hasCode, messageOf } from '../system/errors.ts';
import type { FailureCode } from '../system/failure-codes.ts';
import { promptAfter, runCheck } from './check.ts';
import { createTasks } from './create.ts';
import { isNeedless, Questions } from './questions.ts';
import { Recorder } from './recorder.ts';
import { outcomeOfStart } from './started.ts';
import type { Task } from './task.ts';
import { Tasks } from './tasks.ts';
import { queueTurn } from './turns.ts';
import { saveTask, siteOf } from './work.ts';

/** A place that is out of reach may come back by itself, as when a laptop wakes. Any other failure needs the user. */
const MAY_PASS: FailureCode[] = [
  ...(['engine-down', 'ssh-failed', 'link-lost', 'link-closed', 'git-cut-off', 'not-running'] as const),
  ...(['upload-interrupted', 'bridge-closed', 'session-lost', 'exec-server', 'app-server', 'store'] as const),
  ...(['cluster-full', 'cluster-login'] as const),
];
/** With the queue's back-off, this is about an hour. */
const MOST_POSTPONEMENTS = 20;
/** A machine or link that is lost during the start fails whichever step was under way, just as a lasting fault does. */
const MAY_BE_A_LOSS: FailureCode[] = [
  ...(['workspace-command', 'git-failed', 'no-tunnel'] as const),
  ...(['engine-refused', 'engine-not-found', 'engine-stream'] as const),
];
/** About half a minute. */
const MOST_DOUBTS = 5;
const AFTER_INTERRUPTION =
  'Your turn was interrupted, and the programs that you had started are gone. Look at the state of the files, and go on with this:';

/** Executes a run that starts tasks, or one that is a task's turn. Throws if it should wait and be tried again. */
export async function executeTaskRun(execution: Execution, bridges: Bridges): Promise<RunOutcome | undefined> {
  const { queue, run, control } = execution;
  const { tasks: plan, request } = run.launch;
  if (plan) {
    // The run ends with the tasks that it stores, so a crash neither loses nor doubles them.
    const onStored = (names: string[]): void => {
      control.signal.throwIfAborted();
      queue.finish(run.id, outcomeOfStart(names));
    };
    return withVariablesOf(run.launch, () =>
      createTasks(queue, { ...run.launch, tasks: plan }, [run], { onStored }),
    ).then(
      (made) => outcomeOfStart(made.map(({ name }) => name)),
      (error: unknown) => ({ state: 'failed', error: adviceOf(error) }),
    );
  }

  const tasks = new Tasks(queue.store);
  const task = tasks.get(request.copy?.source.id ?? '');
  const recorder = new Recorder(tasks, task.id);
  tasks.note(task.id, { activeRun: run.id, question: undefined, lastLine: 'Starting' });
  try {
    const turn = new TaskTurn(execution, task, recorder);
    return await withUser(recorder.user, () => bridges.use(run.launch, (warm) => turn.run(warm)));
  } catch (error) {
    // The turn waits for as long as the user has the conversation open.
    const isHeld = holderOf(task.conversationId ?? '') !== undefined;
    // A lost link fails a build or a set-up too. Those can take long, so they get only one more try.
    const isFirstMisstart = hasCode(error, 'start-failed') && task.progress.misstartedRun !== run.id;
    if (isFirstMisstart) tasks.note(task.id, { misstartedRun: run.id });
    if (control.signal.aborted || isHeld || isFirstMisstart || run.postponements < triesAfter(error)) {
      tasks.note(task.id, { activeRun: undefined });
      throw error;
    }
    recorder.log({ type: 'note', text: adviceOf(error) });
    return { state: 'failed', error: adviceOf(error) };
  } finally {
    recorder.flush();
  }
}

function triesAfter(error: unknown): number {
  if (hasCode(error, ...MAY_PASS)) return MOST_POSTPONEMENTS;
  return hasCode(error, ...MAY_BE_A_LOSS) ? MOST_DOUBTS : 0;
}

/** One turn of a task, with what follows it: its work is saved, and then checked. */
class TaskTurn {
  readonly #execution: Execution;
  readonly #tasks: Tasks;
  readonly #task: Task;
  readonly #recorder: Recorder;

  constructor(execution: Execution, task: Task, recorder: Recorder) {
    this.#execution = execution;
    this.#tasks = new Tasks(execution.queue.store);
    this.#task = task;
    this.#recorder = recorder;
  }

  async run(warm: WarmBridge): Promise<RunOutcome | undefined> {
    const { queue, run, control, onAsked } = this.#execution;
    const { id, launch, progress } = this.#task;
    if (progress.next) await sendCommit(launch.request.copy.source, siteOf(warm.bridge), progress.next);
    const wasCutShort = run.retryOf !== undefined && queue.get(run.retryOf)?.state === 'interrupted';
    const prompt = wasCutShort ? `${AFTER_INTERRUPTION}\n\n${run.prompt}` : run.prompt;
    const { bridge } = warm;
    const questions = new Questions(this.#tasks, id, this.#recorder, () => onAsked?.());
    const outcome = await executeRun(warm, {
      queue,
      control,
      run: { ...run, prompt },
      onStart: () => {
        this.#tasks.note(id, { isUnsaved: true });
        this.#recorder.log({ type: 'prompt', text: prompt });
        this.#recorder.show('Thinking');
      },
      onEvent: (method, params) => this.#recorder.observe(method, params),
      onQuestion: async (request, withdrawn) =>
        bridge.remote.workspace.abilities.isContainer &&
        isNeedless(request, bridge.permissionsOf(queue.conversationOf(run)))
          ? { decision: 'accept' }
          : questions.ask(request, withdrawn),
    });
    if (!outcome) return undefined;
    const ended = await this.#finish(warm, outcome).catch((error: unknown): RunOutcome => {
      const isLost = hasCode(error, ...MAY_PASS) || !warm.bridge.remote.server.isReachable;
      if (outcome.state !== 'succeeded' && isLost) return outcome;
      return { ...outcome, state: isLost ? 'interrupted' : 'failed', error: adviceOf(error) };
    });
    // `stop` and `down` close the session, and a retry would start its container again.
    const wasEnded = ended.state === 'interrupted' && hasCode(warm.closing.reason, 'service-stopped');
    if (ended.error) this.#recorder.log({ type: 'note', text: ended.error });
    return wasEnded ? { ...ended, state: 'cancelled', error: messageOf(warm.closing.reason) } : ended;
  }

  async #finish({ bridge }: WarmBridge, outcome: RunOutcome): Promise<RunOutcome> {
    const { queue, control } = this.#execution;
    const { id, check } = this.#task;
    if (!bridge.remote.server.isReachable && outcome.state !== 'succeeded') return outcome;
    const { work } = await saveTask(this.#tasks, this.#task, bridge);
    if (!check || outcome.state !== 'succeeded') return outcome;

    this.#recorder.show(`Checking: ${check.command}`);
    const checked = { ...(await runCheck(bridge, check.command, control.signal)), work };
    if (control.signal.aborted) return { ...outcome, ...(control.signal.reason as StopReason) };
    this.#recorder.log({ type: 'check', text: check.command, status: checked.status, output: checked.output });
    this.#recorder.show(outcome.answer ?? '');
    queue.store.transaction(() => {
      const failedChecks = checked.status === 0 ? 0 : (this.#tasks.progressOf(id).failedChecks ?? 0) + 1;
      this.#tasks.note(id, { checked, failedChecks });
      const goesBack = failedChecks > 0 && failedChecks <= check.retries;
      if (goesBack) queueTurn(queue, this.#task, promptAfter(check.command, checked));
    });
    return outcome;
  }
}
