import { withLock } from '../../store/lock.ts';
import { warn } from '../../system/dialog.ts';
import { hexDigest } from '../../system/digest.ts';
import { Failure } from '../../system/errors.ts';
import { cachePath } from '../../system/paths.ts';
import { quote, quoteCommand } from '../../system/quote.ts';
import { toRaw } from '../../system/raw-path.ts';
import { sendLfsObjects, sendReachable, type SideState } from '../exchange/objects.ts';
import { sendSettings, settingsToSend } from '../exchange/settings.ts';
import type { GitShell } from '../exchange/shell.ts';
import { Side } from '../exchange/side.ts';
import { hashFunctionOf } from '../exchange/snapshot.ts';
import { copyOf, type HostRepository, linkedCommit, readRefs, submodulesOf, withRepository } from './repositories.ts';
import type { CopySite, CopySource, Position } from './source.ts';

/** Less than this goes straight to a copy, since writing to the store takes a container of its own. */
const WORTH_STORING_BYTES = 2 ** 20;
/** These describe the host's disk or its checkouts, and not the project. */
const OF_THE_HOST = /^(worktrees|symbolic .*|config core\.(filemode|ignorecase|symlinks|precomposeunicode))$/;

/** Makes a copy at the user's own commit, with its history, tags, submodules and large files. */
export function makeCopy(source: CopySource, site: CopySite): Promise<void> {
  return withSender(source, site, (sender, host) => sender.place(host, source.start, { isNew: true }));
}

/** Gives a new copy the work that was saved from an earlier one. */
export function restoreWork(source: CopySource, site: CopySite): Promise<void> {
  return withSender(source, site, async (sender, host) => {
    const { head = source.start.head, work = source.start.work } = await readRefs(host, source.id);
    if (work !== source.start.work) await sender.place(host, { head, work }, { isNew: false });
  });
}

/** Gives a copy the objects of a later commit of the user's, and checks nothing out. */
export function sendCommit(source: CopySource, site: CopySite, commit: string): Promise<void> {
  return withSender(source, site, (sender, host) => sender.sendAll(host, commit));
}

function withSender(
  source: CopySource,
  site: CopySite,
  work: (sender: Sender, host: HostRepository) => Promise<void>,
): Promise<void> {
  return withRepository(source.checkout, (host, shellAt) =>
    work(new Sender(source, site, shellAt('the workspace', site.link), shellAt), host),
  );
}

/** Puts commits of the host into a copy. */
export class Sender {
  readonly #source: CopySource;
  readonly #site: CopySite;
  readonly #shell: GitShell;
  readonly #storeShell: GitShell | undefined;

  constructor(
    source: CopySource,
    site: CopySite,
    shell: GitShell,
    shellAt: (name: string, link: CopySite['link']) => GitShell,
  ) {
    this.#source = source;
    this.#site = site;
    this.#shell = shell;
    this.#storeShell = site.store && shellAt('the store of the workspace', site.store.writer);
  }

  async place(host: HostRepository, position: Position, { isNew }: { isNew: boolean }): Promise<void> {
    const copy = this.#copyOf(host);
    if (isNew) await this.#create(host, copy);
    await this.#send(host, copy, position.work);
    if (isNew && host.way.length === 0) await this.#sendRefs(host, copy, position.head);
    await copy.side.run([['set_position', this.#branchOf(host), position.head, position.work, '-u']]);
    for (const submodule of await submodulesOf(host)) {
      const commit = await linkedCommit(host, position.work, submodule);
      if (!commit) continue;
      const isMissing = isNew || !(await this.#has(submodule));
      await this.place(submodule, { head: commit, work: commit }, { isNew: isMissing });
    }
  }

  /** Makes one repository of a copy anew, and leaves its files as they are. */
  async repair(host: HostRepository, { head, work }: Position): Promise<void> {
    const copy = this.#copyOf(host);
    await this.#create(host, copy);
    await this.#send(host, copy, work);
    await copy.side.run([['set_position', this.#branchOf(host), head, work]]);
  }

  async sendAll(host: HostRepository, commit: string): Promise<void> {
    await this.#send(host, this.#copyOf(host), commit);
    for (const submodule of await submodulesOf(host)) {
      const linked = await linkedCommit(host, commit, submodule);
      if (linked && (await this.#has(submodule))) await this.sendAll(submodule, linked);
    }
  }

  #copyOf(host: HostRepository): SideState {
    return copyOf(host, this.#shell, this.#site);
  }

  async #has(host: HostRepository): Promise<boolean> {
    const { gitDir } = this.#copyOf(host).side.location;
    return (await this.#shell.run(`[ ! -d ${quote(toRaw(gitDir))} ] || echo present`)) !== '';
  }

  #branchOf({ way }: HostRepository): string {
    return way.length === 0 ? toRaw(`refs/heads/${this.#source.branch}`) : '';
  }

  async #create(host: HostRepository, copy: SideState): Promise<void> {
    const { name, email } = this.#source.author;
    const made = `[ -n "$git_program" ] || echo no-git; ${quoteCommand(['mkdir', '-p', toRaw(copy.side.location.workTree ?? '')])}`;
    if (await this.#shell.run(made)) {
      throw new Failure('no-git', 'A task needs git in its workspace, which has none.', {
        fix: "Add git to the project's image.",
      });
    }
    const said = await copy.side.run([
      ['create_copy', hashFunctionOf(host)],
      ['git', 'config', 'user.name', toRaw(name)],
      ['git', 'config', 'user.email', toRaw(email)],
      ...(host.hasLfs ? [['use_lfs']] : []),
    ]);
    if (said.includes('no-lfs')) warn('The workspace has no Git LFS, so the large files are only pointers there.');
    await configure(host, copy.side);
  }

  async #send(host: HostRepository, copy: SideState, commit: string): Promise<void> {
    const stored = await this.#store(host, copy, commit);
    await copy.side.run([['borrow_seed']]);
    if (stored.includes(commit)) return;
    await sendReachable({ from: host, to: copy, isChecked: false }, [commit], stored);
    await sendLargeFiles(host, copy, commit);
  }

  /** Adds to the store what is worth sharing. Gives the commits that it then has. */
  async #store(host: HostRepository, copy: SideState, commit: string): Promise<string[]> {
    const [shell, gitDir] = [this.#storeShell, copy.side.location.seed];
    const list = async (): Promise<string[]> =>
      (await copy.side.run([['list_stored']])).match(/^[\da-f]{40,64}$/gm) ?? [];
    let stored = await list();
    if (stored.includes(commit)) return stored;
    const bytes = await bytesBeyond(host, commit, stored);
    const isSmall = stored.length > 0 && bytes < WORTH_STORING_BYTES && !host.hasLfs;
    if (!shell || !gitDir || isSmall) return stored;

    const add = async (hasWaited: boolean): Promise<string[]> => {
      if (hasWaited && (stored = await list()).includes(commit)) return stored;
      const store = { ...copy, side: new Side(shell, { gitDir, common: gitDir }) };
      if (stored.length === 0) await store.side.run([['create', hashFunctionOf(host)]]);
      if (stored.length === 0) await configure(host, store.side);
      await sendReachable({ from: host, to: store, isChecked: false }, [commit], stored);
      await sendLargeFiles(host, store, commit);
      await store.side.run([['mark_stored', commit]]);
      return [...stored, commit];
    };
    const lock = cachePath('locks', hexDigest(`${this.#site.store?.id} ${gitDir}`, 16));
    return withLock(lock, add, { activity: 'sending the repository' });
  }

  /** Tools that work out a version need the tags. */
  async #sendRefs(host: HostRepository, copy: SideState, commit: string): Promise<void> {
    const { baseBranch, branch } = this.#source;
    const hasTags = [...host.items.keys()].some((ref) => ref.startsWith('refs/tags/'));
    const format = '--format=create %(refname) %(objectname)';
    const tags = hasTags ? await host.side.git(['for-each-ref', format, `--merged=${commit}`, 'refs/tags']) : '';
    const objects = tags.match(/\w+$/gm) ?? [];
    if (objects.length > 0) await sendReachable({ from: host, to: copy, isChecked: false }, objects, [commit]);
    const isFree = baseBranch !== undefined && !`${branch}/`.startsWith(`${baseBranch}/`);
    const lines = [tags, isFree ? `create refs/heads/${toRaw(baseBranch)} ${commit}` : ''].filter(Boolean);
    await copy.side.run([['update_refs']], { input: lines.map((line) => `${line}\n`).join('') });
  }
}

async function configure(host: HostRepository, side: Side): Promise<void> {
  const settings = Object.fromEntries(Object.entries(settingsToSend(host)).filter(([key]) => !OF_THE_HOST.test(key)));
  if (host.shallow.length > 0) settings['file shallow'] = [`${host.shallow.join('\n')}\n`];
  await sendSettings(side, {}, settings);
}

async function bytesBeyond(host: HostRepository, commit: string, stored: string[]): Promise<number> {
  await host.side.git(['cat-file', '-e', commit]).catch((cause: unknown) => {
    const problem = `The repository at ${host.side.location.gitDir} lacks the commit ${commit}.`;
    throw new Failure('no-commit', problem, { fix: 'Fetch it, as `git submodule update --recursive` does.', cause });
  });
  if (stored.length === 0) return Infinity;
  const walk = ['rev-list', '--objects', '--disk-usage', '--ignore-missing', '--missing=allow-any', '--stdin'];
  return Number(await host.side.git(walk, [commit, ...stored.map((id) => `^${id}`), ''].join('\n')));
}

/** Only the commit's own large files are sent, and not those of its history. */
async function sendLargeFiles(host: HostRepository, to: SideState, commit: string): Promise<void> {
  if (!host.hasLfs) return;
  const listing = await host.side.git(['lfs', 'ls-files', '--long', commit]).catch(() => '');
  await sendLfsObjects({ from: host, to }, new Set(listing.match(/^[\da-f]{64}/gm)));
}
