import choosePlaceScript from '../../remote-scripts/choose-place.sh';
import surveyScript from '../../remote-scripts/survey-codex.sh';
import { type Link, runScript } from '../link/link.ts';
import { reportsIn } from '../link/reports.ts';
import { Failure } from '../system/errors.ts';
import { SHARED_CODEX_TARGET } from '../workspace/shared-codex.ts';
import { type CodexPolicy, versionIn } from './policy.ts';
import { brokenStep, step } from './remote-steps.ts';
import { megabytes } from './voice.ts';

/** A Codex in the workspace that passed the probe. */
export interface WorkingCodex {
  codex: string;
  version: string;
  /** Only one that we installed has a place. */
  place?: string;
}

export interface Survey {
  /** Such as `Linux-x86_64`. */
  machine: string;
  /** Tells this user of this workspace from others. */
  identity: string;
  /** With `--remote-codex`, at most that one. */
  working: WorkingCodex[];
  /** Why `--remote-codex`, or the `codex` on PATH, is no use. */
  problem?: string;
  missingTools: string[];
  /** It mounts the host's folder of unpacked versions. */
  hasSharedCodex: boolean;
  /** Why each bundle failed its probe, by checksum. */
  rejections: Map<string, { record: string; reason: string }>;
}

export async function surveyWorkspace(link: Link, { remoteCodex = '', remoteDir = '' }: CodexPolicy): Promise<Survey> {
  const variables = { codex_given: remoteCodex, codex_base: remoteDir, codex_shared: SHARED_CODEX_TARGET };
  const outcome = await runScript(link, step(surveyScript, variables));
  const reports = reportsIn(outcome);
  const [machine, identity] = reports('machine')[0] ?? [];
  if (!machine || !identity) throw brokenStep('look for Codex in the workspace', outcome);
  return {
    machine,
    identity,
    working: reports('working').flatMap(([codex = '', answer = '', place]) => {
      const version = versionIn(answer);
      return version ? [{ codex, version, place }] : [];
    }),
    problem: reports('unusable')[0]?.[0],
    hasSharedCodex: reports('shared').length > 0,
    missingTools: reports('missing').flat(),
    rejections: new Map(
      reports('rejected').map(([checksum = '', record = '', reason = '']) => [checksum, { record, reason }]),
    ),
  };
}

/** Makes our private folder in the first place with room. With `adopted`, notes that Codex there for warm starts. */
export async function choosePlace(
  link: Link,
  { remoteCodex = '', remoteDir = '' }: CodexPolicy,
  neededBytes: number,
  adopted?: WorkingCodex,
): Promise<string> {
  const outcome = await runScript(
    link,
    step(choosePlaceScript, {
      codex_base: remoteDir,
      codex_given: remoteCodex,
      needed_kib: String(Math.ceil(neededBytes / 1024)),
      adopted: adopted?.codex ?? '',
      codex_version: adopted?.version ?? '',
    }),
  );
  const reports = reportsIn(outcome);
  const place = reports('place')[0]?.[0];
  if (place) return place;
  const tried = reports('tried').map(([folder, reason]) => `\n  ${folder}: ${reason}`);
  if (tried.length === 0) throw brokenStep('make a folder in the workspace', outcome);
  const room = neededBytes > 0 ? ` and has ${megabytes(neededBytes)} free` : '';
  throw new Failure('no-place', `The workspace has no place for Codex.${[...new Set(tried)].join('')}`, {
    fix: `Use --remote-dir to name a folder there that is writable, lets programs run${room}.`,
  });
}
