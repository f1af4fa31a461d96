import type { Link } from '../../link/link.ts';
import type { Checkout } from '../checkout.ts';

/** A commit, and on top of it the work that was not committed. If all was committed, the two are the same. */
export interface Position {
  head: string;
  work: string;
}

/** Where a copy of a repository comes from, and where its work goes. It is stored as JSON. */
export interface CopySource {
  id: string;
  checkout: Checkout;
  /** The branch that the copy works on, without `refs/heads/`. */
  branch: string;
  /** The host's branch that it started from, if there was one. */
  baseBranch?: string;
  /** The user's own work. A new container is set up with this, and only then gets what the agent has written. */
  start: Position;
  author: { name: string; email: string };
  /** The message of the commit that holds work which was not committed. */
  title: string;
}

/** Where a copy is, at the other end of a Link. */
export interface CopySite {
  link: Link;
  top: string;
  store?: ObjectStore;
}

/** The objects that the copies in one place share, so that each commit is sent there once. */
export interface ObjectStore {
  folder: string;
  /** A copy in a container can only read the folder. */
  writer: Link;
  /** The same for all copies that share it. */
  id: string;
  /** The store gets even a small commit, since other copies are made from the store. */
  keepsAll?: boolean;
}

/**
 * One of the host's refs for a copy. `head` and `work` are its saved position, `base` is the user's latest commit in
 * that work, and `next` is a later one that the agent has been asked to merge.
 */
export function copyRef(id: string, name: 'start' | 'base' | 'next' | keyof Position | ''): string {
  return `refs/codex-devpod/tasks/${id}/${name}`;
}
