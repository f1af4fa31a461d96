import type { Lack, Setup } from '../../../mcp/frame/tool.ts';
import { PACKS } from '../../../mcp/packs/registry.ts';
import { valueOf } from '../../access/credential-store.ts';
import type { Settings } from '../../settings/table.ts';
import { withDeadline } from '../../system/deadline.ts';
import { Failure, messageOf } from '../../system/errors.ts';

const CHECK_LIMIT_MS = 30_000;

export async function setupOf(pack: string): Promise<Setup> {
  return (await PACKS[pack]?.load())?.setup ?? {};
}

/** A pack's own check runs once it has what it needs. */
export async function lacksOf(pack: string, settings: Settings): Promise<Lack[]> {
  const setup = await setupOf(pack);
  const fix = `Run \`codex-devpod tools auth ${pack}\`.`;
  const unset = (setup.needs ?? [])
    .filter((need) => !need.isOptional && !valueOf(need))
    .map(({ name }) => ({ problem: `${name} is not set.`, fix }));
  if (unset.length > 0) return unset;
  try {
    const late = (): Error => new Error(`Its check took more than ${CHECK_LIMIT_MS / 1000} s.`);
    return await withDeadline(Promise.resolve(setup.check?.(settings) ?? []), CHECK_LIMIT_MS, late);
  } catch (error) {
    return [{ problem: messageOf(error), fix: error instanceof Failure ? error.fix : 'Check its settings.' }];
  }
}
