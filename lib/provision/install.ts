import path from 'node:path';
import compare from 'semver/functions/compare.js';
import { type Link, runScript } from '../link/link.ts';
import { withLock } from '../store/lock.ts';
import { assumesYes, canAsk, confirm, note, silently, warn } from '../system/dialog.ts';
import { hexDigest } from '../system/digest.ts';
import { Failure, hasCode, messageOf } from '../system/errors.ts';
import { cachePath } from '../system/paths.ts';
import { SHARED_CODEX_TARGET } from '../workspace/shared-codex.ts';
import type { SharedCodex } from '../workspace/workspace.ts';
import type { Bundle } from './bundle.ts';
import { type HostCodex, versionDifference } from './host-codex.ts';
import type { CodexPolicy } from './policy.ts';
import { bundleFor, versionsAtHand } from './sources.ts';
import { type CodexSurvey, makePrivateFolder, surveyCodex, type WorkingCodex } from './survey.ts';
import { type CodexTarget, targetOf } from './targets.ts';
import { probeFailure, uploadBundle } from './upload.ts';

export type ProvisionedCodex = Required<WorkingCodex>;

interface Job {
  /** False while Codex has the terminal. */
  mayStart: boolean;
  link: Link;
  host: HostCodex;
  policy: CodexPolicy;
  survey: CodexSurvey;
}

/** How long a start may be held up by a look-up that it can do without. */
const OPTIONAL_LOOK_UP_MS = 5000;
/** Room for the file system's overhead, and for the files that Codex writes when it runs. */
const SPARE_BYTES = 8 * 2 ** 20;

/** The slow path: finds or installs the Codex that the policy asks for. Without `mayStart` it does so silently. */
export async function provisionCodex(
  link: Link,
  host: HostCodex,
  policy: CodexPolicy,
  { mayStart }: Pick<Job, 'mayStart'>,
): Promise<ProvisionedCodex> {
  const provision = async (): Promise<ProvisionedCodex> => {
    const chosen = await choose({ mayStart, link, host, policy, survey: await surveyCodex(link, policy) });
    if (chosen.version !== host.version) warn(versionDifference(chosen.version, host));
    return { ...chosen, place: chosen.place ?? (await makePrivateFolder(link, policy, 0, chosen)) };
  };
  return mayStart ? provision() : silently(provision);
}

/** Installs Codex once for all the workspaces of another machine that mount the same folder. */
export async function installShared(
  { writer, id, folder = SHARED_CODEX_TARGET }: SharedCodex,
  host: HostCodex,
  policy: CodexPolicy,
  options: Pick<Job, 'mayStart'>,
): Promise<void> {
  if (policy.remoteCodex !== undefined || policy.remoteDir !== undefined || policy.sync === 'never') return;
  const install = async (): Promise<void> => {
    const { codex, place } = await provisionCodex(writer, host, { ...policy, remoteDir: folder }, options);
    // The image may have a Codex of its own.
    if (!codex.startsWith(`${place}/`)) return;
    const text = 'chmod -R a+rX "$place" && ln -sfn "$folder" "$shared/${folder##*/}"';
    const variables = { place, folder: path.posix.resolve(codex, '../..'), shared: SHARED_CODEX_TARGET };
    await runScript(writer, { text, variables });
  };
  await withLock(cachePath('locks', hexDigest(id, 16)), install, { activity: 'installing Codex there' });
}

async function choose(job: Job): Promise<WorkingCodex> {
  const { host, policy, survey } = job;
  const pin = /^\d/.test(policy.version) ? policy.version : undefined;
  const exact = withVersion(survey, policy.version === 'host' ? host.version : pin);
  if (exact) return exact;
  const fallback = pin ? undefined : survey.working.toSorted((a, b) => compare(b.version, a.version))[0];
  if (policy.remoteCodex !== undefined || policy.sync === 'never') {
    if (fallback) return fallback;
    throw nothingUsable(job, pin);
  }
  try {
    const version = pin ?? (policy.version === 'host' ? host.version : await chooseLatest(job, fallback?.version));
    return withVersion(survey, version) ?? (await viaSharedFolder(job, version)) ?? (await install(job, version));
  } catch (error) {
    if (!fallback || !(error instanceof Failure) || error.code === 'cancelled') throw error;
    warn(`${error.message}\nKeeping Codex ${fallback.version}, which works in the workspace.`);
    return fallback;
  }
}

function withVersion({ working }: CodexSurvey, version: string | undefined): WorkingCodex | undefined {
  return working.find((candidate) => candidate.version === version);
}

/** The version that `latest` stands for. `current` is the newest that already works in the workspace. */
async function chooseLatest(job: Job, current: string | undefined): Promise<string> {
  if (current && !job.mayStart) return current;
  const { latestVersion, LOOK_UP_MS } = await import('./releases.ts');
  if (!current) {
    const atHand = versionsAtHand(job.host, targetFor(job.survey)).sort(compare).at(-1);
    return latestVersion(atHand ? OPTIONAL_LOOK_UP_MS : LOOK_UP_MS).catch((error: unknown) => {
      if (!atHand || !(error instanceof Failure)) throw error;
      warn(`${error.message}\nUsing Codex ${atHand}, which the host already has.`);
      return atHand;
    });
  }
  const latest = await latestVersion(OPTIONAL_LOOK_UP_MS);
  if (compare(latest, current) <= 0) return current;
  if (job.policy.sync === 'always' || assumesYes()) return latest;
  const news = `The workspace has Codex ${current}; the latest is ${latest}.`;
  if (canAsk()) return (await confirm(`${news} Update?`)) ? latest : current;
  note(`${news} To update, use --sync always.`);
  return current;
}

/** Provides Codex through the folder that our containers mount. Undefined if this workspace cannot use that. */
async function viaSharedFolder(job: Job, version: string): Promise<WorkingCodex | undefined> {
  const { link, host, policy, survey } = job;
  if (!survey.hasSharedCodex) return undefined;
  const target = targetFor(survey);
  const { shareCodex } = await import('./share.ts');
  try {
    await shareCodex(`${version}-${survey.machine}`, host, version, target);
  } catch (error) {
    if (error instanceof Failure && error.code !== 'damaged-upload') throw error;
    // An upload repairs a damaged cache, and needs no room on the host.
    warn(`Cannot unpack Codex on the host, so it is sent instead. ${messageOf(error)}`);
    return undefined;
  }
  return withVersion(await surveyCodex(link, policy), version);
}

function install(job: Job, version: string): Promise<WorkingCodex> {
  const { link, host, policy, survey } = job;
  const target = targetFor(survey);
  if (survey.missingTools.length > 0) {
    throw new Failure('missing-tools', `Installing Codex needs ${survey.missingTools.join(', ')} in the workspace.`, {
      fix: 'Add what is missing (BusyBox has it all) to the image, or name a Codex there with --remote-codex.',
    });
  }
  const installOnce = async (hasWaited: boolean): Promise<WorkingCodex> => {
    const current = hasWaited ? { ...job, survey: await surveyCodex(link, policy) } : job;
    const installed = withVersion(current.survey, version);
    if (installed) return installed;
    const bundle = await bundleFor(host, version, target);
    return deliver(current, bundle, version).catch(async (error: unknown) => {
      if (!bundle.discard || !hasCode(error, 'damaged-upload')) throw error;
      warn(`The cached copy of Codex ${version} may be damaged, so it is being made again.`);
      bundle.discard();
      return deliver(current, await bundleFor(host, version, target), version);
    });
  };
  // Installing is safe without this lock, which only spares a second process the upload.
  const lock = cachePath('locks', hexDigest(survey.identity, 16));
  return withLock(lock, installOnce, { activity: 'installing Codex in this workspace' });
}

async function deliver({ link, policy, survey }: Job, bundle: Bundle, version: string): Promise<WorkingCodex> {
  const rejected = survey.rejections.get(bundle.checksum);
  if (rejected && policy.sync !== 'always') throw probeFailure(version, rejected.reason, rejected.record);
  const place = await makePrivateFolder(link, policy, bundle.unpackedBytes + SPARE_BYTES);
  return { codex: await uploadBundle(link, bundle, version, place), place, version };
}

function targetFor({ machine }: CodexSurvey): CodexTarget {
  const target = targetOf(machine);
  if (target) return target;
  throw new Failure('unsupported-target', `Codex has no release for this workspace, which is ${machine}.`, {
    fix: 'Use Linux or macOS on x86-64 or ARM64, or name your own build there with --remote-codex.',
  });
}

function nothingUsable({ policy: { remoteCodex }, survey }: Job, pin: string | undefined): Failure {
  const found = survey.working.map(({ version }) => version).join(', ');
  if (remoteCodex === undefined) {
    const state = found ? `has Codex ${found} but not ${pin}` : 'has no working Codex';
    return new Failure('no-workspace-codex', `The workspace ${state}, and --sync never forbids installing it.`, {
      fix: 'Run once with --sync auto, or name a Codex there with --remote-codex.',
    });
  }
  const problem = found
    ? `it is Codex ${found}, and --version asks for ${pin}`
    : (survey.problem ?? 'it names no version');
  return new Failure('no-workspace-codex', `Cannot use --remote-codex ${remoteCodex}: ${problem}.`, {
    fix: 'Correct the option, or leave it out to have Codex installed.',
  });
}
