import type { Completer, Option } from '../../settings/option.ts';
import { DEFAULT_COMMAND } from '../commands.ts';
import { namesOf, optionsOf } from '../command.ts';
import { nextCommands, splitCommandLine, valueOption } from '../split.ts';
import {
  type Candidate,
  closedCandidates,
  conversationCandidates,
  packCandidates,
  taskCandidates,
  workspaceCandidates,
  worktreeCandidates,
} from './sources.ts';
import { wordsOf } from './words.ts';

const SOURCES = {
  workspaces: workspaceCandidates,
  worktrees: worktreeCandidates,
  'closed-worktrees': closedCandidates,
  conversations: conversationCandidates,
  packs: packCandidates,
  tasks: taskCandidates,
};

interface Offer {
  candidates: Candidate[];
  /** Paths are left to the shell, which knows how its user likes them. */
  paths?: 'files' | 'folders';
}

/**
 * What can stand at the end of `line`. The first line of the answer says which paths can, or is `none`; each other has
 * a word, a tab and its meaning. Bash gives the `part` of the last word that it will replace: it cuts at : and =.
 */
export async function answer([line = '', part]: string[]): Promise<string> {
  const words = wordsOf(line).slice(1);
  const word = words.pop() ?? '';
  const { candidates, paths = 'none' } = await offerFor(words, word);
  const kept = part === undefined ? 0 : word.length - (wordsOf(part).at(-1) ?? '').length;
  const fitting = [...new Map(candidates.map(([value, meaning = '']) => [value, meaning]))].filter(
    ([value]) => value.startsWith(word) && !/\p{Cc}/u.test(value),
  );
  return [paths, ...fitting.map(([value, meaning]) => `${value.slice(kept)}\t${meaning}`), ''].join('\n');
}

async function offerFor(before: string[], word: string): Promise<Offer> {
  // A placeholder for the word shows whether the word would be passed on to Codex.
  if ((await splitCommandLine([...before, '\0'])).forwarded.includes('\0')) return { candidates: [], paths: 'files' };
  const split = await splitCommandLine(before);
  const awaiting = valueOption(before.at(-1) ?? '', split.command);
  if (awaiting) return offer(word, completerOf(awaiting));
  const [, name] = /^(--[\w-]+)=/.exec(word) ?? [];
  if (name) {
    const { candidates, paths } = await offer(word, completerOf(valueOption(name, split.command)));
    return { candidates: candidates.map(([value, meaning]) => [`${name}=${value}`, meaning]), paths };
  }
  if (word.startsWith('-')) {
    const options = [...optionsOf(split.command)].map(([name, { describe }]): Candidate => [`--${name}`, describe]);
    return { candidates: [...options, ['--help', 'Show the options']] };
  }
  const commands = nextCommands(split).map((next): Candidate => [namesOf(next).at(-1) ?? '', next.describe]);
  const mayBeWorkspace = split.command === DEFAULT_COMMAND && split.workspace === undefined && word !== '';
  const { candidates, paths } = await offer(
    word,
    mayBeWorkspace ? 'workspaces' : split.command.completes?.[split.operands.length],
  );
  return { candidates: [...commands, ...candidates], paths };
}

function completerOf(option: Option | undefined): Completer | undefined {
  const paths = option?.path && (option.placeholder === 'DIR' ? 'folders' : 'files');
  return option?.completes ?? option?.choices ?? paths;
}

async function offer(word: string, completer: Completer = []): Promise<Offer> {
  if (completer === 'files' || completer === 'folders') return { candidates: [], paths: completer };
  if (typeof completer !== 'string') return { candidates: completer.map((value) => [value]) };
  // After `docker:`, bash and fish would offer folders as if a new word began.
  const paths = completer === 'workspaces' && !word.includes(':') ? 'folders' : undefined;
  return { candidates: await SOURCES[completer](), paths };
}
