import { type Stats, statSync } from 'node:fs';
import path from 'node:path';
import { listFolder, peek } from '../../system/files.ts';
import { ifPossible } from '../../system/if-possible.ts';
import { hostPath, isWithin, realPath } from '../../system/paths.ts';
import { isExecutable } from '../../system/processes.ts';

const SCRIPT_NAME = /\.(sh|bash|zsh|py|rb|pl|php|ps1|mk|[cm]?[jt]s)$/;
/** The file after one of these words is code, whatever its name. */
const RUNS_NEXT = /(^|\/)((ba|da|z)?sh|python[\d.]*|node|ruby|perl|source|\.|[-s]?include|--(make|just|task)file)$/;
const IMPORTS_NEXT = /^(import|from|require|require_relative)$/;
const MODULE_ENDINGS = ['', '.js', '.cjs', '.mjs', '.ts', '.py', '.rb', '/index.js', '/__init__.py'];
const CHANGES_FOLDER = /^(cd|pushd|-C|--directory|--prefix|--cwd|--dir)$/;
const SCRIPT_LIMIT_BYTES = 64 * 2 ** 20;

/** Programs that run files which their command line does not name, and the names of those files. */
const TASK_RUNNERS: [program: RegExp, files: RegExp][] = [
  [/^(g?make|MAKE)$/, /^(GNUm|[Mm])akefile$/],
  [/^(npm|npx|pnpm|yarn|bun)$/, /^(package\.json|\.npmrc|\.yarnrc(\.yml)?|\.pnpmfile\.cjs|bunfig\.toml)$/],
  [/^just$/, /^\.?justfile$/i],
  [/^task$/, /^taskfile(\.dist)?\.ya?ml$/i],
  [/^(rake|bundle)$/, /^(rakefile(\.rb)?|gemfile)$/i],
  [/^(pip3?|uv|poetry|tox|nox|invoke)$/, /^(pyproject\.toml|setup\.py|tox\.ini|noxfile\.py|tasks\.py)$/],
  [/^gradlew?$/, /^(build|settings)\.gradle(\.kts)?$/],
  [/^mvnw?$/, /^pom\.xml$/],
  [/^cargo$/, /^(Cargo\.toml|build\.rs)$/],
  [/^composer$/, /^composer\.json$/],
  [/^deno$/, /^deno\.jsonc?$/],
  [/^mise$/, /^\.?mise\.toml$/],
  [/^direnv$/, /^\.envrc$/],
  [/^pre-commit$/, /^\.pre-commit-config\.yaml$/],
  [/^(docker-)?compose$/, /^(docker-)?compose(\.override)?\.ya?ml$/],
];

/** The project's files that a host command runs, and the files that those run. `parts` are its lines or arguments. */
export function scriptsNamed(parts: string[], folder: string): string[] {
  const words = parts.flatMap((part) => [part, ...wordsOf(part, folder)]);
  const scripts = new Set(filesRun(words, [folder], folder));
  // A set's iteration takes in what is added to it on the way.
  for (const script of scripts) {
    const named = filesRun(wordsOf(codeOf(script), folder), [folder, realPath(path.dirname(script))], folder);
    for (const file of named) scripts.add(file);
  }
  return [...scripts];
}

function codeOf(script: string): string {
  const text = peek(script)?.toString() ?? '';
  if (text.includes('\0')) return '';
  if (path.basename(script) !== 'package.json') return text.replaceAll(/^\s*#.*/gm, '');
  return ifPossible(() => Object.values((JSON.parse(text) as { scripts: object }).scripts).join('\n')) ?? '';
}

function wordsOf(code: string, folder: string): string[] {
  const text = code
    .replaceAll(`"${folder}"`, '.')
    .replaceAll(folder, '.')
    .replaceAll(/\$\(dirname [^)\n]*\)/g, '.');
  // What is in quotes may be one name with spaces, or a command of its own.
  return [...text.matchAll(/"([^"\n]*)"|'([^'\n]*)'|[^\s;&|()<>'"`=]+/g)].flatMap(([all, double, single]) => {
    const quoted = double ?? single;
    return quoted === undefined ? [all] : [quoted, ...quoted.split(/[\s;&|()<>'"`=]+/)];
  });
}

/** A `cd` may have ended with its subshell, so every folder that the words lead to is tried for each of them. */
function filesRun(words: string[], starts: string[], folder: string): string[] {
  const bases = new Set(starts);
  const resolve = (word: string): string[] =>
    [...bases].flatMap((base) => expand(hostPath(base, word))).filter((file) => isWithin(folder, file));
  const programs = new Set<string>();
  const files: string[] = [];
  for (const [index, written] of words.entries()) {
    const before = words[index - 1] ?? '';
    // Make's `@` is no part of a name, and `$DIR/x` is most often beside the script.
    const word = written.replace(/^@/, '').replace(/^(\$\{?\w+\}?)?\//, './');
    programs.add(path.basename(word));
    if (CHANGES_FOLDER.test(before)) {
      for (const base of resolve(word)) if (targetStats(base)?.isDirectory()) bases.add(realPath(base));
    }
    const isRunnersFile = /^(-f|--file)$/.test(before) && runnersAmong(programs).length > 0;
    const isCode = (file: string): boolean =>
      RUNS_NEXT.test(before) || isRunnersFile || SCRIPT_NAME.test(file) || isExecutable(file);
    files.push(...resolve(word).filter(isCode));
    if (IMPORTS_NEXT.test(before)) {
      const module = word.includes('/') ? word : word.replace(/^\.+/, '').replaceAll('.', '/');
      files.push(...MODULE_ENDINGS.flatMap((ending) => resolve(module + ending)));
    }
  }
  for (const names of runnersAmong(programs))
    files.push(...[...bases].flatMap(listFolder).filter((file) => names.test(path.basename(file))));
  return files.filter((file) => {
    const stats = targetStats(file);
    return stats?.isFile() && stats.size <= SCRIPT_LIMIT_BYTES;
  });
}

function runnersAmong(programs: Set<string>): RegExp[] {
  return TASK_RUNNERS.filter(([name]) => [...programs].some((program) => name.test(program))).map(([, files]) => files);
}

/** Handles the one pattern that is usual for scripts: `FOLDER/*.ENDING`. */
function expand(file: string): string[] {
  const ending = /^\*(\.\w+)$/.exec(path.basename(file))?.[1];
  return ending ? listFolder(path.dirname(file)).filter((name) => name.endsWith(ending)) : [file];
}

function targetStats(file: string): Stats | undefined {
  return ifPossible(() => statSync(file, { throwIfNoEntry: false }));
}
