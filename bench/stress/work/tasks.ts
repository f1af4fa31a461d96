import { setTimeout as sleep } from 'node:timers/promises';
import type { TaskState } from '../../../lib/tasks/task.ts';
import { inTime } from '../../measure.ts';
import type { Dice } from '../dice.ts';
import { answerIn, type Ending, type Order, type Victim } from './ledger.ts';
import { promptFor } from './model.ts';
import { gitIn, type WorkRig } from './rig.ts';

const VERBS = { merged: 'merge', applied: 'apply', discarded: 'discard' };
const MOST_OPEN = 6;
const MOST_TRIES = 5;
const LONGEST_TURN_MS = 180_000;
const KILLS_OF_A_START: Victim[] = ['service', 'uplink'];

export interface TaskRecord {
  id: string;
  name: string;
  state: TaskState;
  lastLine: string;
}

/** A user who starts tasks, asks some for more, and then merges, applies or discards each. */
export class TaskUser {
  readonly #rig: WorkRig;
  readonly #open = new Set<Promise<void>>();
  /** One checkout takes one task at a time. */
  #finishing: Promise<unknown> = Promise.resolve();

  constructor(rig: WorkRig) {
    this.#rig = rig;
  }

  start(dice: Dice): void {
    const { ledger, places } = this.#rig;
    const [place, turns] = [dice.pick(Object.keys(places)), dice.pick([1, 1, 2])];
    const ending = dice.pick<Ending>(['merged', 'merged', 'applied', 'discarded']);
    if (this.#open.size >= MOST_OPEN) return;
    const order: Order = { name: `task-${place}-${ledger.tasks.length}`, place, isAccepted: false, answers: [] };
    ledger.tasks.push(order);
    const work = this.#see(order, turns, ending)
      .catch((error: unknown) => void (order.fault = String(error)))
      .finally(() => this.#open.delete(work));
    this.#open.add(work);
  }

  async drain(): Promise<void> {
    await Promise.all(this.#open);
  }

  async #see(order: Order, turns: number, ending: Ending): Promise<void> {
    const { name, place, answers } = order;
    const options = this.#rig.places[place] ?? [];
    order.isAccepted = await this.#try(KILLS_OF_A_START, 'new', '--name', name, ...options, promptFor(`${name}-0`));
    order.id = (await this.#show(name))?.id;
    if (!order.id) return;
    for (let turn = 0; turn < turns; turn++) {
      const job = `${name}-${turn}`;
      if (turn > 0) await this.#reply(name, job);
      answers.push(await this.#answer(name, job));
    }
    const finishing = this.#finishing.then(() => this.#finish(name, ending));
    this.#finishing = finishing.catch(() => undefined);
    await finishing;
    order.ending = ending;
  }

  /** A reply that fails may yet have been stored, so it is sent again only if the task has not moved. */
  async #reply(name: string, job: string): Promise<void> {
    const before = JSON.stringify(await this.#show(name));
    if (await this.#try(KILLS_OF_A_START, 'reply', name, promptFor(job))) return;
    if (before === JSON.stringify(await this.#show(name))) await this.#try([], 'reply', name, promptFor(job));
  }

  async #answer(name: string, job: string): Promise<string> {
    for (let tries = 0; tries < MOST_TRIES; tries++) {
      const from = Date.now();
      const { state, lastLine } = await this.#rest(name);
      const answer = state === 'ready' && answerIn(lastLine, job);
      if (answer) return answer;
      // A task is promised to go on by itself, so no kill excuses this.
      const what = `${job} is ${state}: ${lastLine}`;
      this.#rig.ledger.setbacks.push({
        what,
        from,
        to: Date.now(),
        excuses: [],
      });
      await this.#reply(name, job);
    }
    throw new Error(`${job} had no answer in ${MOST_TRIES} tries`);
  }

  async #rest(name: string): Promise<TaskRecord> {
    for (const endsAt = Date.now() + LONGEST_TURN_MS; ; await sleep(1000)) {
      await this.#rig.shop.task(['wait', name, '--timeout', '30s']);
      const record = await this.#show(name);
      if (record && !['waiting', 'working'].includes(record.state)) return record;
      if (Date.now() > endsAt) throw new Error(`${name} is still ${record?.state ?? 'missing'}: ${record?.lastLine}`);
    }
  }

  async #finish(name: string, ending: Ending): Promise<void> {
    for (let tries = 0; (await this.#show(name))?.state !== ending; tries++) {
      if (tries === MOST_TRIES) throw new Error(`${name} could not be ${ending}`);
      await this.#try(['service'], VERBS[ending], name);
    }
    if (ending === 'applied') await gitIn(this.#rig, this.#rig.shop, 'commit', '--message', `Apply ${name}`);
  }

  async #show(name: string): Promise<TaskRecord | undefined> {
    const { status, stdout } = await inTime(this.#rig.shop.task(['show', name, '--json']), `task show ${name}`);
    return status === 0 ? (JSON.parse(stdout) as TaskRecord) : undefined;
  }

  async #try(excuses: Victim[], ...args: string[]): Promise<boolean> {
    const [from, command] = [Date.now(), `task ${args.slice(0, 3).join(' ')}`];
    const { status, stderr } = await inTime(this.#rig.shop.task(args), command);
    if (status !== 0) this.#rig.ledger.setbacks.push({ what: `${command}: ${stderr}`, from, to: Date.now(), excuses });
    return status === 0;
  }
}
