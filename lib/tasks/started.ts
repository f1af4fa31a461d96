import type { Run, RunOutcome } from '../runs/run.ts';

/** How a run ends that has started these tasks. A name has no comma or space. */
export function outcomeOfStart(names: string[]): RunOutcome {
  return { state: 'succeeded', answer: `Started the task ${names.join(', ')}.` };
}

/** The names of the tasks that a run has started. */
export function startedBy({ launch, answer = '' }: Run): string[] {
  return (launch.tasks && /^Started the task (.+)\.$/.exec(answer)?.[1]?.split(', ')) || [];
}
