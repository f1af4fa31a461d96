import { withLock } from '../../store/lock.ts';
import { warn } from '../../system/dialog.ts';
import { hexDigest } from '../../system/digest.ts';
import { Failure } from '../../system/errors.ts';
import { cachePath } from '../../system/paths.ts';
import { quote } from '../../system/quote.ts';
import { toRaw } from '../../system/raw-path.ts';
import { sendLfsObjects, sendReachable, type SideState } from '../exchange/objects.ts';
import { type GitSettings, settingCommands, settingsToSend } from '../exchange/settings.ts';
import type { GitShell } from '../exchange/shell.ts';
import { Side } from '../exchange/side.ts';
import { hashFunctionOf } from '../exchange/snapshot.ts';
import { copyOf, type HostRepository, linkedCommit, readRefs, submodulesOf, withRepository } from './repositories.ts';
import type { CopySite, CopySource, Position } from './source.ts';

/** Less than this goes straight to a copy, since writing to the store takes a container of its own. */
const WORTH_STORING_BYTES = 2 ** 20;
/** The settings that no copy gets, since they describe the host's disk, checkouts or Git LFS. */
const OF_THE_HOST =
  /^(worktrees|symbolic .*|config core\.(filemode|ignorecase|symlinks|precomposeunicode)|config filter\.lfs\..*)$/;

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
    await this.#send(host, copy, position.work, isNew ? await this.#create(host, copy) : undefined);
    const input = isNew && host.way.length === 0 ? await this.#sendTags(host, copy, position.head) : '';
    const placing = ['set_position', this.#branchOf(host), position.head, position.work, '-u'];
    await copy.side.run([...(input ? [['update_refs']] : []), placing], { input });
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
    await this.#send(host, copy, work, await this.#create(host, copy));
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

  /** Makes the copy's repository, with its settings. Gives the commits that the store has. */
  async #create(host: HostRepository, copy: SideState): Promise<string[]> {
    const { name, email } = this.#source.author;
    const said = await copy.side.run(
      [
        ['create_copy', hashFunctionOf(host)],
        ['git', 'config', 'user.name', toRaw(name)],
        ['git', 'config', 'user.email', toRaw(email)],
        ...(host.hasLfs ? [['use_lfs']] : []),
        ...settingCommands(copy.side, {}, settingsOf(host)),
        ['list_stored'],
      ],
      { makesWorkTree: true },
    );
    if (said.includes('no-git')) {
      throw new Failure('no-git', 'A task needs git in its workspace, which has none.', {
        fix: "Add git to the project's image.",
      });
    }
    if (said.includes('no-lfs')) warn('The workspace has no Git LFS, so the large files are only pointers there.');
    return idsIn(said);
  }

  async #send(host: HostRepository, copy: SideState, commit: string, known?: string[]): Promise<void> {
    if (known?.includes(commit)) return;
    const stored = await this.#store(host, copy, commit, known);
    await copy.side.run([['borrow_seed']]);
    if (stored.includes(commit)) return;
    await sendReachable({ from: host, to: copy, isChecked: false }, [commit], stored);
    await sendLargeFiles(host, copy, commit);
  }

  /** Adds to the store what is worth sharing. Gives the commits that it then has. */
  async #store(host: HostRepository, copy: SideState, commit: string, known?: string[]): Promise<string[]> {
    const [shell, gitDir] = [this.#storeShell, copy.side.location.seed];
    const list = async (): Promise<string[]> => idsIn(await copy.side.run([['list_stored']]));
    let stored = known ?? (await list());
    if (stored.includes(commit)) return stored;
    const bytes = await bytesBeyond(host, commit, stored);
    const isSmall = stored.length > 0 && bytes < WORTH_STORING_BYTES && !host.hasLfs && !this.#site.store?.keepsAll;
    if (!shell || !gitDir || isSmall) return stored;

    const add = async (): Promise<string[]> => {
      // Another task may have filled the store since, and making it anew would take the objects from that one.
      if ((stored = await list()).includes(commit)) return stored;
      const store = { ...copy, side: new Side(shell, { gitDir, common: gitDir }) };
      if (stored.length === 0)
        await store.side.run([['create', hashFunctionOf(host)], ...settingCommands(store.side, {}, settingsOf(host))]);
      await sendReachable({ from: host, to: store, isChecked: false }, [commit], stored);
      await sendLargeFiles(host, store, commit);
      await store.side.run([['mark_stored', commit]]);
      return [...stored, commit];
    };
    const lock = cachePath('locks', hexDigest(`${this.#site.store?.id} ${gitDir}`, 16));
    return withLock(lock, add, { activity: 'sending the repository' });
  }

  /** Tools that work out a version need the tags. Gives the input for `update_refs`. */
  async #sendTags(host: HostRepository, copy: SideState, commit: string): Promise<string> {
    const { baseBranch, branch } = this.#source;
    const hasTags = [...host.items.keys()].some((ref) => ref.startsWith('refs/tags/'));
    const format = '--format=create %(refname) %(objectname)';
    const tags = hasTags ? await host.side.git(['for-each-ref', format, `--merged=${commit}`, 'refs/tags']) : '';
    const annotated =
      tags && (await host.side.git(['cat-file', '--batch-check'], `${tags.match(/\w+$/gm)?.join('\n')}\n`));
    const objects = annotated.match(/^\w+(?= tag )/gm) ?? [];
    if (objects.length > 0) await sendReachable({ from: host, to: copy, isChecked: false }, objects, [commit]);
    const isFree =
      baseBranch !== undefined && !`${branch}/`.startsWith(`${baseBranch}/`) && !baseBranch.startsWith(`${branch}/`);
    const lines = [tags, isFree ? `create refs/heads/${toRaw(baseBranch)} ${commit}` : ''].filter(Boolean);
    return lines.map((line) => `${line}\n`).join('');
  }
}

function idsIn(listing: string): string[] {
  return listing.match(/^[\da-f]{40,64}$/gm) ?? [];
}

function settingsOf(host: HostRepository): GitSettings {
  const settings = Object.fromEntries(Object.entries(settingsToSend(host)).filter(([key]) => !OF_THE_HOST.test(key)));
  if (host.shallow.length > 0) settings['file shallow'] = [`${host.shallow.join('\n')}\n`];
  return settings;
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
