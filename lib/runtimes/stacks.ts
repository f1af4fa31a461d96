import type { Container, Engine } from '../engines/engine.ts';
import { gather } from '../engines/engines.ts';
import { withDeadline } from '../system/deadline.ts';
import { Failure } from '../system/errors.ts';
import { RUNTIMES } from './registry.ts';
import type { Stack } from './stack.ts';

/** Every workspace that has a container, whoever made it. An engine that fails or is late is among the `problems`. */
export async function listStacks(limitMs = 30_000): Promise<{ stacks: Stack[]; problems: Failure[] }> {
  const listIn = (engine: Engine): Promise<Container[]> => {
    const late = (): Failure =>
      new Failure('engine-down', `The engine ${engine.name} did not answer within ${limitMs / 1000} s.`, {
        fix: 'Check that it works, or restart it.',
      });
    return withDeadline(engine.list(), limitMs, late);
  };
  const { found, problems } = await gather(listIn);
  const present = found.filter(({ container }) => container.state !== 'removing');
  const stacks: Stack[] = [];
  for (const runtime of RUNTIMES) {
    try {
      stacks.push(...((await runtime.listStacks?.(present)) ?? []));
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      problems.push(error);
    }
  }
  return { stacks, problems };
}
