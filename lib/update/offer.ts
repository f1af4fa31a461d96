import compare from 'semver/functions/compare.js';
import valid from 'semver/functions/valid.js';
import prerelease from 'semver/functions/prerelease.js';
import { Failure } from '../system/errors.ts';
import type { Installation } from './installation.ts';

export type FetchedUpdate = { path: string; version: string };

/** What a source has to install. */
export interface UpdateOffer {
  /** Unknown for a git branch until it is fetched. */
  version?: string;
  /** Known only for a source that moves between releases: a checkout or a branch. */
  commit?: string;
  /** Gets the package ready for install.sh. `draft` is an empty folder for it to use. */
  fetch(draft: string): Promise<FetchedUpdate>;
}

export interface OfferQuery {
  /** Default: the latest release. */
  wanted?: string;
  timeoutMs: number;
}

/** `v1.2.3` and `1.2.3` give `1.2.3`; what is no version gives undefined. */
export function asVersion(text: unknown): string | undefined {
  return (typeof text === 'string' && valid(text)) || undefined;
}

export function isNewer({ version, commit }: UpdateOffer, installed: Installation): boolean {
  const order = compare(version ?? installed.version, installed.version);
  return order > 0 || (order === 0 && commit !== undefined && commit !== installed.commit);
}

export function labelOf({ version, commit }: Pick<UpdateOffer, 'version' | 'commit'>): string {
  const at = commit && `commit ${commit.slice(0, 12)}`;
  return version && at ? `${version} (${at})` : (version ?? at ?? '');
}

/** The release that was asked for, else the highest that is no pre-release. */
export function pickRelease<Release extends { version: string }>(all: Release[], wanted?: string): Release | undefined {
  const fitting = all.filter(({ version }) => (wanted ? version === wanted : !prerelease(version)));
  return fitting.sort((a, b) => compare(b.version, a.version))[0];
}

export function noRelease(shown: string, wanted?: string): Failure {
  return new Failure('no-release', `${shown} has no ${wanted ? `version ${wanted}` : 'release'} of codex-devpod.`, {
    fix: `${wanted ? 'Check the version, or name' : 'Name'} another source with --update-source.`,
  });
}
