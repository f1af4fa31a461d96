import path from 'node:path';
import { canAsk, confirm, note } from '../../system/dialog.ts';
import { adviceOf, hasCode } from '../../system/errors.ts';
import { oneAtATime } from '../../system/one-at-a-time.ts';
import { type RawPath, shownRaw } from '../../system/raw-path.ts';
import { firstFew } from '../../system/wording.ts';
import { causeOf } from './entries.ts';
import { accept, findingText, type GuardFinding, type GuardScope } from './findings.ts';
import type { Reachable } from './hand-over.ts';
import { trackedAmong } from './hooks.ts';
import { inSlices } from './pace.ts';
import { GitSurvey } from './survey.ts';
import { FolderWalk } from './walk.ts';

/** A change can uncover more: a setting that is put back may name a folder of hooks. */
const MOST_ROUNDS = 5;
const LINES_SHOWN = 20;

interface Inspection extends GuardScope {
  /** What changed before this time did so while no session ran, so the user may be its author. */
  unwatchedUntil?: number;
  mayAsk?: boolean;
  /** Git directories to walk besides the roots, for their baseline. */
  gitDirectories?: RawPath[];
  /** Also reports the project's own files that changed before `unwatchedUntil`, as after a run that was killed. */
  reportsAll?: boolean;
}

export interface InspectedTarget extends Reachable {
  name: string;
}

/** Inspects a workspace's folders, switches off what is new there, and tells the user. */
export class Inspector {
  readonly #target: InspectedTarget;
  readonly #tell: (message: string) => void;
  readonly #walks = new Map<RawPath, FolderWalk>();
  /** The lines that are said only once in a run. */
  readonly #said = new Set<string>();
  readonly #inTurn = oneAtATime();

  constructor(target: InspectedTarget, tell: (message: string) => void) {
    this.#target = target;
    this.#tell = tell;
  }

  /** Inspections take turns. Without `walks`, only the checkouts that the workspace was given are examined. */
  inspect(inspection: Inspection, { walks = true } = {}): Promise<GitSurvey> {
    return this.#inTurn(() => this.#inspect(inspection, walks));
  }

  /** For work in the background: a failure is told, not thrown. */
  async inspectQuietly(inspection: Inspection, extent?: { walks: boolean }): Promise<void> {
    await this.inspect(inspection, extent).catch((error: unknown) =>
      this.#sayOnce(
        `Could not check what ${this.#target.name} has left for git on this machine to run:`,
        [adviceOf(error)],
        'Do not use git in its folders until a run ends without this.',
      ),
    );
  }

  save(): void {
    for (const walk of this.#walks.values()) walk.save();
  }

  forgetSaid(): void {
    this.#said.clear();
  }

  /** Tells the user the lines that are new in this run. */
  #sayOnce(heading: string, lines: string[], advice: string): void {
    const fresh = [...new Set(lines)].filter((line) => !this.#said.has(heading + line));
    for (const line of fresh) this.#said.add(heading + line);
    if (fresh.length > 0) this.#tell(`${heading}${listed(fresh)}\n${advice}`);
  }

  async #inspect(inspection: Inspection, walks: boolean): Promise<GitSurvey> {
    const { marks, gaps } = walks ? await this.#walk(inspection) : { marks: [], gaps: [] };
    const examine = async (): Promise<GitSurvey> => {
      const survey = new GitSurvey(inspection);
      await inSlices(survey.examine(marks));
      this.#sayOnce(
        'The record of these files was damaged, so they count as yours as they are now:',
        [...survey.findings.renewed].map(shownRaw),
        'Read them before you use git in that folder.',
      );
      return survey;
    };
    let survey = await examine();
    for (let round = 0; round < MOST_ROUNDS && survey.findings.found.size > 0; round++) {
      if (!(await this.#settle(survey, inspection, examine))) break;
      survey = await examine();
    }
    this.#sayOnce(
      'These could not be searched for what git on this machine would run:',
      [...gaps, ...survey.gaps],
      'Look through them before you use git there, or take them out of the mounted folder.',
    );
    return survey;
  }

  async #walk({ reach, gitDirectories = [] }: Inspection): Promise<{ marks: RawPath[]; gaps: string[] }> {
    const all = [];
    for (const root of new Set([...reach.roots, ...gitDirectories])) {
      const walk = this.#walks.get(root) ?? new FolderWalk(root);
      this.#walks.set(root, walk);
      all.push(await inSlices(walk.walk(gitDirectories.includes(root) ? [] : reach.hidden)));
    }
    return { marks: all.flatMap(({ marks }) => marks), gaps: all.flatMap(({ gaps }) => gaps) };
  }

  /** Deals with a survey's findings, and says whether that changed anything. */
  async #settle(survey: GitSurvey, inspection: Inspection, examine: () => Promise<GitSurvey>): Promise<boolean> {
    const found = [...survey.findings.found.values()];
    const isUnwatched = ({ entry }: GuardFinding): boolean =>
      (entry?.changedAt ?? 0) < (inspection.unwatchedUntil ?? 0);
    const tracked = await trackedAmong(found);
    const projects = new Set(found.filter((finding) => finding.kind === 'tool' || tracked.has(finding)));
    this.#sayOnce(
      'Files that can run commands on this machine have changed:',
      [...projects]
        .filter((finding) => inspection.reportsAll || !isUnwatched(finding))
        .map(({ file }) => shownRaw(file)),
      'If that was not you, read them before you use git, Codex or an editor in that folder.',
    );
    const doubtful = found.filter((finding) => !projects.has(finding) && isUnwatched(finding));
    const own = doubtful.length > 0 && inspection.mayAsk && (await isUsersOwn(doubtful)) ? doubtful : [];
    const accepted = new Set([...projects, ...own]);
    for (const finding of accepted) accept(finding);
    const planted = new Set(found.filter((finding) => !accepted.has(finding)).map(({ file }) => file));
    const hasSwitchedOff = planted.size > 0 && (await this.#switchOff(planted, examine));
    return hasSwitchedOff || [...accepted].some(({ kind }) => kind !== 'tool');
  }

  async #switchOff(files: Set<RawPath>, examine: () => Promise<GitSurvey>): Promise<boolean> {
    const { switchOff, withQuarantineLock } = await import('./quarantine.ts');
    let hasChanged = false;
    const attempt = (): Promise<Map<GuardFinding, unknown>> =>
      withQuarantineLock(async () => {
        // Another session may have been first, and the user may have restored one meanwhile.
        const found = [...(await examine()).findings.found.values()].filter(
          ({ file, kind }) => kind !== 'tool' && files.has(file),
        );
        const { batch, failed } = found.length > 0 ? switchOff(found, this.#target.name) : { failed: new Map() };
        if (!batch) return failed;
        hasChanged = true;
        this.#sayOnce(
          `Switched off what git on this machine would have obeyed, from ${this.#target.name} (${batch.id}):`,
          batch.items.map(({ summary }) => summary),
          `A copy is kept. If you want it back, run \`codex-devpod quarantine restore ${batch.id}\`.`,
        );
        return failed;
      });
    let failed = await attempt();
    const closed = [...failed].filter(([, error]) => hasCode(error, 'EACCES')).map(([{ file }]) => path.dirname(file));
    if (closed.length > 0) {
      await (await import('./hand-over.ts')).handOver(this.#target, [...new Set(closed)]).catch(() => undefined);
      failed = await attempt();
    }
    this.#sayOnce(
      'These could NOT be switched off, and git on this machine will obey them:',
      [...failed].map(([finding, error]) => `${findingText(finding)} (${causeOf(error)})`),
      'Do not use git in that folder until you have read or removed them.',
    );
    return hasChanged;
  }
}

async function isUsersOwn(found: GuardFinding[]): Promise<boolean> {
  if (!canAsk()) return false;
  const lines = found.map((finding) => `\n  ${findingText(finding)}`).join('');
  note(`Git on this machine would obey these, which have appeared since the last run:${lines}`);
  return confirm('Did you make these changes? If not, they are switched off and a copy is kept.');
}

function listed(lines: string[]): string {
  return ['', ...firstFew(lines, LINES_SHOWN)].join('\n  ');
}
