import { messageOf } from '../../../lib/system/errors.ts';
import type { Ledger, Turn, Victim } from './ledger.ts';

export const LONGEST_TURN_MS = 90_000;
const lastTurnEnds = new WeakMap<Client, number>();

/** A client that neither answers nor fails. No kill excuses that. */
export class Hang extends Error {}

/** A program through which a user talks to Codex in the checkout. */
export interface Client {
  name: 'tui' | 'editor';
  /** Undefined unless it is running. */
  pid(): number | undefined;
  /** Starts it if need be, sends the job, and gives the command that the answer names. */
  ask(job: string): Promise<string>;
  close(): Promise<void>;
}

/** After a turn that fails, the user closes the program and so starts it anew. */
export async function takeTurn(client: Client, { turns, setbacks }: Ledger): Promise<void> {
  const turn: Turn = { job: `${client.name}-${turns.length}` };
  // A kill since the last turn may show only now.
  const from = lastTurnEnds.get(client) ?? 0;
  turns.push(turn);
  try {
    turn.answer = await client.ask(turn.job);
  } catch (error) {
    const excuses: Victim[] = error instanceof Hang ? [] : ['service', 'app-server', client.name];
    setbacks.push({ what: `${turn.job}: ${messageOf(error)}`, from, to: Date.now(), excuses });
    await client.close();
  }
  lastTurnEnds.set(client, Date.now());
}
