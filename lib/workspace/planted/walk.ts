import { hexDigest } from '../../system/digest.ts';
import { readText, writeAtomically } from '../../system/files.ts';
import { ifPossible } from '../../system/if-possible.ts';
import { statePath } from '../../system/paths.ts';
import { folded, type RawPath, shownRaw } from '../../system/raw-path.ts';
import { causeOf, listEntries, rawStatsOf } from './entries.ts';

const WALK_LIMITS = { folders: 1_000_000, depth: 200, marks: 20_000 };
/** A folder that changed this recently could change again without getting a new time. */
const RACY_MS = 2500;
/** A longer path is reported as a gap: git can reach it by a relative path, and we could not open the files in it. */
const LONGEST_PATH = (process.platform === 'linux' ? 4096 : 1024) - 64;
const MARK_NAMES = new Set(['.git', 'head']);
const SYSTEM_FOLDERS = ['/proc', '/sys', '/dev'];

/** A folder as it was last listed. It is stored as JSON, so it is kept short. */
type Listing = [name: RawPath, inode: number, changedAt: number, marks: RawPath[], subfolders: Listing[]];

interface Walked {
  /** Each entry that is named `.git` or `HEAD`, in any letter case. */
  marks: RawPath[];
  /** What could not be searched, and why. */
  gaps: string[];
}

/** Finds the signs of a repository below a folder. A subfolder whose ctime is unchanged is not listed again. */
export class FolderWalk {
  readonly #root: RawPath;
  readonly #store: string;
  #top: Listing;
  #hasNews = false;

  constructor(root: RawPath) {
    this.#root = root;
    this.#store = statePath('guard-v1', 'folders', `${hexDigest(root, 16)}.json`);
    this.#top = loadListing(this.#store) ?? unlisted('');
  }

  *walk(skipped: RawPath[]): Generator<void, Walked> {
    const walked: Walked = { marks: [], gaps: [] };
    const leftOut = new Set([...skipped, ...SYSTEM_FOLDERS]);
    // Breadth first, so that a limit cuts off what lies deepest.
    const queue: [RawPath, Listing, number][] = [[this.#root, this.#top, 0]];
    for (const [index, [folder, listing, depth]] of queue.entries()) {
      if (leftOut.has(folder)) continue;
      const excess = excessOf({ folders: index, depth, marks: walked.marks.length });
      if (excess) return { ...walked, gaps: [`${shownRaw(this.#root)}: ${excess}`, ...walked.gaps] };
      if (folder.length > LONGEST_PATH) {
        walked.gaps.push(`${shownRaw(this.#root)}: it has a path of more than ${LONGEST_PATH} bytes`);
        continue;
      }
      try {
        this.#refresh(folder, listing);
      } catch (error) {
        walked.gaps.push(`${shownRaw(folder)}: ${causeOf(error)}`);
      }
      const prefix = folder === '/' ? '/' : `${folder}/`;
      for (const name of listing[3]) walked.marks.push(prefix + name);
      for (const subfolder of listing[4]) queue.push([prefix + subfolder[0], subfolder, depth + 1]);
      if (index % 32 === 0) yield;
    }
    return walked;
  }

  /** Stores the listings, so that the next command's walk is quicker. A failure costs only time. */
  save(): void {
    if (!this.#hasNews) return;
    const text = JSON.stringify(this.#top);
    ifPossible(() => writeAtomically(this.#store, `${hexDigest(text)}${text}`));
    this.#hasNews = false;
  }

  #refresh(folder: RawPath, listing: Listing): void {
    const stats = listing[2] === 0 ? undefined : rawStatsOf(folder);
    if (stats?.ino === listing[1] && stats.ctimeMs === listing[2]) return;
    const listedAt = Date.now();
    const listed = listEntries(folder);
    const known = new Map(listing[4].map((subfolder) => [subfolder[0], subfolder]));
    const { ino = 0, ctimeMs = 0 } = listed?.stats ?? {};
    const entries = listed?.entries ?? [];
    listing[1] = ino;
    listing[2] = listedAt - ctimeMs > RACY_MS ? ctimeMs : 0;
    listing[3] = entries
      .filter(({ name }) => name.length === 4 && MARK_NAMES.has(folded(name)))
      .map(({ name }) => name);
    listing[4] = entries.filter((entry) => entry.isDirectory()).map(({ name }) => known.get(name) ?? unlisted(name));
    this.#hasNews ||= listing[2] !== 0;
  }
}

function excessOf({ folders, depth, marks }: typeof WALK_LIMITS): string | undefined {
  if (folders >= WALK_LIMITS.folders) return `it has more than ${WALK_LIMITS.folders} folders`;
  if (depth > WALK_LIMITS.depth) return `its folders are more than ${WALK_LIMITS.depth} deep`;
  return marks > WALK_LIMITS.marks ? `it has more than ${WALK_LIMITS.marks} entries named .git or HEAD` : undefined;
}

function unlisted(name: RawPath): Listing {
  return [name, 0, 0, [], []];
}

/** The file starts with the digest of the rest, since a damaged listing could hide a repository. */
function loadListing(file: string): Listing | undefined {
  const stored = ifPossible(() => readText(file)) ?? '';
  const text = stored.slice(64);
  return stored.startsWith(hexDigest(text)) ? (JSON.parse(text) as Listing) : undefined;
}
