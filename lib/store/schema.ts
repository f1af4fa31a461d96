import { AGENT_LOG_TABLES } from './tables/agent-log.ts';
import { MONITOR_TABLES } from './tables/monitors.ts';
import { QUEUE_TABLES, RUN_CONTROLS } from './tables/runs.ts';
import { TASK_TABLES } from './tables/tasks.ts';
import { TRIGGER_TABLES } from './tables/triggers.ts';

/** Entry N takes the database from format N to N + 1. Once released, an entry never changes: add another. */
export const MIGRATIONS: string[] = [
  [QUEUE_TABLES, TRIGGER_TABLES, MONITOR_TABLES, AGENT_LOG_TABLES].join('\n'),
  RUN_CONTROLS,
  TASK_TABLES,
];
