import path from 'node:path';
import { rawGit, tryGit } from '../../git/run.ts';
import { hostPath, isWithin } from '../../system/paths.ts';
import { type RawPath, shownRaw, toRaw } from '../../system/raw-path.ts';
import { firstFew } from '../../system/wording.ts';
import { commitsOf, type Task } from '../task.ts';
import { repositoryFolder } from './repository.ts';

export interface Change {
  file: RawPath;
  /** `000000` stands for no file. */
  before: string;
  after: string;
  id: string;
}

export const [NO_FILE, PROGRAM, LINK, SUBMODULE] = ['000000', '100755', '120000', '160000'];
const MOST_SHOWN = 15;

/** Files that a tool runs or obeys by itself, or in an everyday command, each with that tool. */
const RUN_BY: [files: RegExp, what: string][] = [
  [/(^|\/)(\.husky\/|\.githooks\/|\.pre-commit-config\.|\.?lefthook[./-]|\.lintstagedrc|\.overcommit)/i, "git's hooks"],
  [/(^|\/)\.(gitattributes|gitmodules|lfsconfig)$/i, 'git'],
  [/(^|\/)(\.envrc|\.?mise(\.\w+)?\.toml|\.tool-versions|(flake|shell)\.nix)$/i, 'your shell, in that folder'],
  [
    /(^|\/)(\.(vscode|idea|zed|cursor|claude|codex)\/|\.(mcp\.json|exrc|nvim\.lua|dir-locals\.el)$|(AGENTS|CLAUDE)\.md$)|\.code-workspace$/i,
    'editors and agents',
  ],
  [/(^|\/)(\.devcontainer[./]|(docker-)?compose[\w.-]*\.ya?ml$)/i, 'the next start of a container'],
  [/(^|\/)(\.github\/(workflows|actions)\/|\.gitlab-ci\.yml$|\.circleci\/|Jenkinsfile$)/i, 'CI'],
  [
    /(^|\/)(package\.json|\.npmrc|\.yarnrc(\.yml)?|\.pnpmfile\.cjs|setup\.py|pyproject\.toml|Gemfile)$/i,
    'package managers',
  ],
  [
    /(^|\/)((GNU)?Makefile|justfile|build\.rs|\.cargo\/config(\.toml)?|conftest\.py|gradlew|mvnw|CMakeLists\.txt)$|\.gradle(\.kts)?$|(^|\/)[\w.-]+\.config\.[cm]?[jt]s$/i,
    'build tools',
  ],
];

export async function changesBetween(folder: string, from: string, to: string): Promise<Change[]> {
  const args = ['diff-tree', '-r', '-z', '--no-renames', '--ignore-submodules=none', from, to];
  const listing = await rawGit(folder, args);
  return [...listing.matchAll(/:(\d+) (\d+) \w+ (\w+) \w\0([^\0]*)\0/g)].map(
    ([, before = '', after = '', id = '', file = '']) => ({ file, before, after, id }),
  );
}

/** A warning about the task's changes that would run on the host once they are merged, if there are any. */
export async function runsOnHostText(task: Task): Promise<string | undefined> {
  const [folder, { base, work }] = [repositoryFolder(task), commitsOf(task)];
  const [changes, setting] = await Promise.all([
    changesBetween(folder, base, work),
    tryGit(folder, ['config', '--type=path', '--get-all', 'core.hooksPath']),
  ]);
  // The last value is our own, which turns the hooks off.
  const hooks = setting.stdout.trim().split('\n').at(-2);
  const hooksFolder = hooks ? toRaw(hostPath(folder, hooks)) : '';
  const lines = changes.flatMap(({ file, before, after }) => {
    if (after === NO_FILE) return [];
    const isHook = hooksFolder !== '' && isWithin(hooksFolder, path.join(toRaw(folder), file));
    const runner = isHook ? "git's hooks" : RUN_BY.find(([files]) => files.test(file))?.[1];
    const what =
      (after === LINK && 'a symbolic link, which may lead out of the project') ||
      (after === SUBMODULE && 'a submodule, which may hold such files too') ||
      (runner && `used by ${runner}`) ||
      (after === PROGRAM && (before === PROGRAM ? 'a program' : 'a new program'));
    return what ? `${shownRaw(file)}: ${what}` : [];
  });
  if (lines.length === 0) return undefined;
  return `Read these files with care, since in a checkout they can run outside the container:\n  ${firstFew(lines, MOST_SHOWN).join('\n  ')}`;
}
