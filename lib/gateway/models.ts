import { NO_TOOLS_MODEL } from '../bridge/no-tools.ts';
import type { Bridges } from '../runs/bridges.ts';
import type { Launch } from '../runs/run.ts';
import { withDeadline } from '../system/deadline.ts';
import type { Fields } from '../system/fields.ts';
import { ApiError } from './api-error.ts';
import { DEFAULT_MODEL } from './turns.ts';

const LIST_LIMIT_MS = 60_000;

/** The models that Codex offers, as OpenAI's API describes them. */
export async function listCodexModels(bridges: Bridges, launch: Launch): Promise<Fields[]> {
  const listing = bridges.use(launch, ({ client }) => client.call('model/list', { limit: 1000 }));
  const late = (): ApiError => new ApiError(504, 'timed_out', 'Codex has not listed its models.', { mayRetry: true });
  const { data } = await withDeadline(listing, LIST_LIMIT_MS, late);
  const names = [DEFAULT_MODEL, ...data.map(({ model }) => model), NO_TOOLS_MODEL];
  return names.map((id) => ({ id, object: 'model', created: 0, owned_by: 'codex' }));
}
