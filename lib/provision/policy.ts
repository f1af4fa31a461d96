import type { Settings } from '../settings/table.ts';
import { type Failure, usageFailure } from '../system/errors.ts';

/** Which Codex runs in the workspace, and where it may be put. */
export interface CodexPolicy {
  /** `host`, `latest` or `X.Y.Z`. */
  version: string;
  sync: NonNullable<Settings['sync']>;
  /** An executable in the workspace to use as it is: an absolute path, `~/…`, or a name on PATH. */
  remoteCodex?: string;
  /** The only folder in the workspace to install under: an absolute path or `~/…`. */
  remoteDir?: string;
}

export const DEFAULT_POLICY: CodexPolicy = { version: 'host', sync: 'auto' };

/** Versions go into file names and URLs, so their form is checked strictly. */
export function isVersion(text: string): boolean {
  return /^(0|[1-9]\d{0,8})(\.(0|[1-9]\d{0,8})){2}(-[a-z]{1,16}(\.(0|[1-9]\d{0,8})){0,4})?$/.test(text);
}

/** The version in what `codex --version` printed. */
export function codexVersionIn(output: string): string | undefined {
  const version = /^codex-cli ([^\s+]+)/m.exec(output)?.[1];
  return version && isVersion(version) ? version : undefined;
}

/** Checks a policy as it was typed, and reduces a version such as `rust-vX.Y.Z` to its number. */
export function validatePolicy(policy: CodexPolicy): CodexPolicy {
  const { remoteCodex, remoteDir } = policy;
  const version = policy.version
    .trim()
    .toLowerCase()
    .replace(/^(rust-)?v(?=\d)/, '');
  if (version !== 'host' && version !== 'latest' && !isVersion(version)) {
    const fix = 'Use host, latest, or a whole version such as 0.177.4 or rust-v0.177.4.';
    throw badValue('--version', policy.version, fix);
  }
  if (remoteCodex !== undefined && !isWholePath(remoteCodex) && !/^\w[\w.+-]*$/.test(remoteCodex)) {
    const fix = 'Give a path in the workspace that starts with / or ~/, or the name of a program on its PATH.';
    throw badValue('--remote-codex', remoteCodex, fix);
  }
  if (remoteDir !== undefined && !isWholePath(remoteDir)) {
    throw badValue('--remote-dir', remoteDir, 'Give a folder in the workspace that starts with / or ~/.');
  }
  return { ...policy, version };
}

function badValue(option: string, value: string, fix: string): Failure {
  return usageFailure(`${option} cannot be ${JSON.stringify(value)}.`, fix);
}

function isWholePath(text: string): boolean {
  return /^~?\/\P{Cc}*$/u.test(text);
}
