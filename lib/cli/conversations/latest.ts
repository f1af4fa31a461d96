import { Catalog } from '../../conversations/catalog.ts';
import { inOwnWorkspace, type LocatedConversation } from '../../session/resume.ts';
import type { SessionSpec } from '../../session/spec.ts';
import { selectTarget } from '../../session/workspace.ts';

/** The latest conversation of the workspace that the settings name, or of any. */
export async function latestConversation(spec: SessionSpec, isAnywhere = false): Promise<LocatedConversation> {
  const target = isAnywhere ? undefined : await selectTarget({ settings: spec.settings });
  const [latest] = new Catalog().list(({ workspace }) => !target || workspace === target.key);
  if (!latest) throw (await import('./picker.ts')).noConversations(target?.name);
  return inOwnWorkspace(latest, spec);
}
