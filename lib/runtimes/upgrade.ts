import { listEverywhere } from '../engines/engines.ts';
import { LABELS } from '../engines/labels.ts';
import type { Checkout } from '../git/checkout.ts';
import { hasPlaceholders, removePlaceholders } from '../git/placeholders.ts';
import { hasLegacyMounts } from '../workspace/git-mounts.ts';

/** Removes what version 0.1.0 left in a git directory, once the last container that mounts it is gone. */
export async function tidyPlaceholders(checkout: Checkout): Promise<void> {
  if (!hasPlaceholders(checkout)) return;
  const found = await listEverywhere([LABELS.folder, 'devcontainer.local_folder']);
  if (!found.some(({ container }) => hasLegacyMounts(checkout, container.binds))) removePlaceholders(checkout);
}
