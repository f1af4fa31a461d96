import type { Cleanup } from '../system/cleanup.ts';
import { Failure } from '../system/errors.ts';
import { withoutLogins } from '../system/redact.ts';
import { installUpdate } from './install.ts';
import { otherManager, thisInstallation } from './installation.ts';
import { isNewer, labelOf } from './offer.ts';
import { findOffer, updateSourceOf } from './sources.ts';

const LOOK_UP_MS = 120_000;

interface UpdateRequest {
  /** The `update-source` setting. */
  setting: string | undefined;
  /** Default: the latest release. */
  wanted: string | undefined;
  isCheck: boolean;
}

/** Updates this copy of codex-devpod, or only checks for an update. Gives what to tell the user. */
export async function updateOurselves({ setting, wanted, isCheck }: UpdateRequest, cleanup: Cleanup): Promise<string> {
  const installed = thisInstallation();
  const manager = installed.origin === undefined ? otherManager() : undefined;
  if (manager && !(isCheck && setting)) {
    throw new Failure('managed-elsewhere', `This copy is managed by ${manager.name}, so it does not update itself.`, {
      fix: manager.advice,
    });
  }
  const source = updateSourceOf(setting, installed);
  const offer = await findOffer(source, { wanted, timeoutMs: LOOK_UP_MS });
  const available = `${withoutLogins(source)} has ${labelOf(offer)}`;
  if (!wanted && !isNewer(offer, installed)) return `codex-devpod ${installed.version} is up to date: ${available}.`;
  if (isCheck) {
    const advice = manager?.advice ?? `Run: codex-devpod update${wanted ? ` ${wanted}` : ''}`;
    return `${available}; you have ${labelOf(installed)}.\n${advice}`;
  }
  await installUpdate({ offer, source, installed, mayDowngrade: wanted !== undefined }, cleanup);
  return `Updated codex-devpod from ${labelOf(installed)} to ${labelOf(offer)}.`;
}
