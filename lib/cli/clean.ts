import { withVoidClaims } from '../conversations/claims.ts';
import { cleanCache, cleanWorkspace, isStaleLock, Sweep } from '../provision/clean.ts';
import { DEFAULT_POLICY, validatePolicy } from '../provision/policy.ts';
import { abandonedProjects, removeManaged } from '../runtimes/managed/clean.ts';
import { type ManagedProject, managedProject } from '../runtimes/managed/project.ts';
import { selectWorkspace } from '../runtimes/select.ts';
import { requestOf } from '../session/session.ts';
import type { Invocation, Settings } from '../settings/table.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { listFolder } from '../system/files.ts';
import { statePath } from '../system/paths.ts';
import { printable } from '../system/printable.ts';
import { sizeText } from '../system/wording.ts';
import { cleanModels } from '../transcription/clean.ts';
import { damagedRecords } from '../workspace/memory.ts';
import { sweepOwnGit } from './clean-own-git.ts';
import { jsonText, printAsIs } from './output.ts';
import { withScope } from './signals.ts';
import { sweepClosed } from './worktree/held.ts';

export function run({ options, typed }: Invocation): Promise<number> {
  return withScope(async ({ cleanup }) => {
    const sweep = new Sweep(options['dry-run'] ?? false);
    // First, so that a mistyped name fails before anything is removed.
    if (typed.workspace !== undefined) await sweepWorkspace(sweep, options, cleanup);
    await sweepClosed(sweep, typed.yes ?? false);
    await sweepOwnGit(sweep, typed.yes ?? false);
    // A folder that is gone may only have moved, or be on a drive that is not mounted.
    for (const project of abandonedProjects()) {
      if (typed.yes) await sweepManaged(sweep, project);
      else sweep.kept.push(`${titleOf(project)}: ${project.folder} is gone. If that is for good, add --yes`);
    }
    for (const { message, fix } of damagedRecords()) sweep.kept.push(`${message} ${fix}`);
    await cleanCache(sweep);
    await cleanModels(sweep);
    const locks = listFolder(statePath('workspaces')).map((folder) => `${folder}/start.lock`);
    sweep.discard('Stale locks', locks.filter(isStaleLock));
    await withVoidClaims((files) => sweep.discard('Stale locks', files));
    printAsIs(options.json ? asJson(sweep) : printable(asText(sweep)));
    return 0;
  });
}

async function sweepWorkspace(sweep: Sweep, options: Settings, cleanup: Cleanup): Promise<void> {
  const { remoteDir } = validatePolicy({ ...DEFAULT_POLICY, remoteDir: options['remote-dir'] });
  const target = await selectWorkspace(requestOf(options));
  if (target.abilities.takesContainerSettings)
    return sweepManaged(sweep, managedProject(target.request.workspace ?? ''));
  const { link } = await target.open({ mayStart: false });
  cleanup.add(() => link.close());
  if (!target.abilities.isHost) await cleanWorkspace(sweep, link, target.name, remoteDir);
}

async function sweepManaged(sweep: Sweep, project: ManagedProject): Promise<void> {
  const what = titleOf(project);
  const discardHome = (home: string): void => sweep.discard(what, [home]);
  if (!(await removeManaged(project, { isDryRun: sweep.isDryRun, discardHome })))
    sweep.kept.push(`${what}: a session uses it`);
}

function titleOf({ name }: ManagedProject): string {
  return `The managed container of ${name}, with its home`;
}

function asText({ removed, kept, isDryRun }: Sweep): string {
  const total = [...removed.values()].reduce((sum, bytes) => sum + bytes, 0);
  const summary = `${isDryRun ? 'Would free' : 'Freed'} ${sizeText(total)}.`;
  return [
    ...[...removed].map(([what, bytes]) => `${sizeText(bytes).padStart(8)}  ${what}`),
    ...kept.map((what) => `${'kept'.padStart(8)}  ${what}`),
    removed.size > 0 ? summary : 'There is nothing to remove.',
  ].join('\n');
}

function asJson({ removed, kept, isDryRun }: Sweep): string {
  const entries = [...removed].map(([what, bytes]) => ({ what, bytes }));
  return jsonText({ dryRun: isDryRun, removed: entries, kept });
}
