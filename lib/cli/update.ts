import type { Cleanup } from '../system/cleanup.ts';
import { warn } from '../system/dialog.ts';
import { Failure, messageOf, usageFailure } from '../system/errors.ts';
import { printable } from '../system/printable.ts';
import { withoutLogins } from '../system/redact.ts';
import { refreshHostCodex } from '../update/host-codex.ts';
import { install } from '../update/install.ts';
import { otherManager, thisInstallation } from '../update/installation.ts';
import { asVersion, isNewer, labelOf } from '../update/offer.ts';
import { findOffer, sourceOf } from '../update/sources.ts';
import type { Invocation } from './command.ts';
import { withScope } from './signals.ts';

const LOOK_UP_MS = 120_000;

export function run({ options, operands: [typed] }: Invocation): Promise<number> {
  const wanted = asVersion(typed);
  if (typed !== undefined && !wanted) {
    throw usageFailure(`${typed} is not a version.`, 'Give one such as 1.2.3. A source goes after --update-source.');
  }
  return withScope(async ({ cleanup }) => {
    try {
      await updateOurselves(options, wanted, cleanup);
    } catch (error) {
      // Codex is worth refreshing all the same, and its failure must not hide ours.
      await refreshHostCodex(options.check ?? false).then(print, (other: unknown) => warn(messageOf(other)));
      throw error;
    }
    print(await refreshHostCodex(options.check ?? false));
    return 0;
  });
}

async function updateOurselves(
  options: Invocation['options'],
  wanted: string | undefined,
  cleanup: Cleanup,
): Promise<void> {
  const installed = thisInstallation();
  const setting = options['update-source'];
  const manager = installed.origin === undefined ? otherManager() : undefined;
  if (manager && !(options.check && setting)) {
    throw new Failure('managed-elsewhere', `This copy is managed by ${manager.name}, so it does not update itself.`, {
      fix: manager.advice,
    });
  }
  const source = sourceOf(setting, installed);
  const offer = await findOffer(source, { wanted, timeoutMs: LOOK_UP_MS });
  const shown = withoutLogins(source);
  if (!wanted && !isNewer(offer, installed)) {
    return print(`codex-devpod ${installed.version} is up to date: ${shown} has ${labelOf(offer)}.`);
  }
  if (options.check) {
    print(`${shown} has ${labelOf(offer)}; you have ${labelOf(installed)}.`);
    return print(manager?.advice ?? `Run: codex-devpod update${wanted ? ` ${wanted}` : ''}`);
  }
  await install({ offer, source, installed, mayDowngrade: wanted !== undefined }, cleanup);
  print(`Updated codex-devpod from ${labelOf(installed)} to ${labelOf(offer)}.`);
}

function print(line: string | undefined): void {
  if (line) process.stdout.write(`${printable(line)}\n`);
}
