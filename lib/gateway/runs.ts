import { z } from 'zod';
import { listRuns, runRecordOf } from '../runs/history.ts';
import type { Queue } from '../runs/queue.ts';
import { RUN_STATES } from '../runs/run.ts';
import { ApiError } from './api-error.ts';
import { validated } from './body.ts';
import { chooseWorkspace, type ServedWorkspace, workspaceOfRun } from './workspaces.ts';

const querySchema = z.strictObject({
  limit: z.coerce.number().int().min(1).max(100).default(30),
  before: z.coerce.number().int().positive().optional(),
  state: z.enum(RUN_STATES).optional(),
  workspace: z.string().optional(),
});

/** `GET /runs`: latest first. Prompts and answers can be large, and are left to `showRun`. */
export function pageOfRuns({ store }: Queue, served: ServedWorkspace[], query: unknown): object {
  const { workspace, ...filter } = validated(querySchema, query);
  const runs = (workspace === undefined ? served : [chooseWorkspace(served, workspace)])
    .flatMap(({ launch }) => listRuns(store, { ...filter, workspaceKey: launch.key }))
    .sort((a, b) => b.id - a.id)
    .slice(0, filter.limit);
  return {
    runs: runs.map((run) => ({ ...runRecordOf(run), prompt: undefined, answer: undefined })),
    before: runs.length === filter.limit ? runs.at(-1)?.id : null,
  };
}

/** `GET /runs/ID` */
export function showRun(queue: Queue, served: ServedWorkspace[], id: string): object {
  const run = /^\d{1,15}$/.test(id) ? queue.get(Number(id)) : undefined;
  if (run && workspaceOfRun(served, run)) return runRecordOf(run);
  throw new ApiError(404, 'run_not_found', "This gateway's workspaces have no such run. GET /runs lists them.");
}
