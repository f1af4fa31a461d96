import choosePlaceScript from '../../remote-scripts/choose-place.sh';
import surveyScript from '../../remote-scripts/survey-codex.sh';
import { type Link, runScript } from '../link/link.ts';
import { reportsIn } from '../link/reports.ts';
import { Failure } from '../system/errors.ts';
import { sizeText } from '../system/wording.ts';
import { SHARED_CODEX_TARGET } from '../workspace/shared-codex.ts';
import { type CodexPolicy, codexVersionIn } from './policy.ts';
import { brokenStep, step } from './remote-steps.ts';

/** A Codex in the workspace that passed the probe. */
export interface WorkingCodex {
  codex: string;
  version: string;
  /** Our private folder in the workspace. Known only for a Codex that we installed. */
  place?: string;
}

export interface CodexSurvey {
  /** Such as `Linux-x86_64`. */
  machine: string;
  /** Tells this user of this workspace from others. */
  identity: string;
  /** With `--remote-codex`, only the Codex that it names is considered. */
  working: WorkingCodex[];
  /** Why `--remote-codex`, or the `codex` on PATH, cannot be used. */
  problem?: string;
  missingTools: string[];
  /** Whether the workspace mounts the host's folder of unpacked versions. */
  hasSharedCodex: boolean;
  /** Why each bundle failed its probe, by checksum. */
  rejections: Map<string, { record: string; reason: string }>;
}

export async function surveyCodex(link: Link, { remoteCodex = '', remoteDir = '' }: CodexPolicy): Promise<CodexSurvey> {
  const variables = { codex_given: remoteCodex, codex_base: remoteDir, codex_shared: SHARED_CODEX_TARGET };
  const outcome = await runScript(link, step(surveyScript, variables));
  const reports = reportsIn(outcome);
  const [machine, identity] = reports('machine')[0] ?? [];
  if (!machine || !identity) throw brokenStep('look for Codex in the workspace', outcome);
  return {
    machine,
    identity,
    working: reports('working').flatMap(([codex = '', answer = '', place]) => {
      const version = codexVersionIn(answer);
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

/** Makes our private folder in the first location with room. `adopted` is recorded there for warm starts. */
export async function makePrivateFolder(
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
  const room = neededBytes > 0 ? ` and has ${sizeText(neededBytes)} free` : '';
  throw new Failure('no-place', `The workspace has no place for Codex.${[...new Set(tried)].join('')}`, {
    fix: `Use --remote-dir to name a folder there that is writable, lets programs run${room}.`,
  });
}
