import type { Host } from '../tests/support/host.ts';
import type { Row } from './table.ts';

/** Rows that share a set-up. What it makes through tests/support, or gives to `onTestFinished`, is cleaned up. */
export interface Group {
  needsDocker: boolean;
  measure(host: Host): Promise<Row[]>;
}
