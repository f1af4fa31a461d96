import { isDeepStrictEqual } from 'node:util';
import { Failure } from '../../system/errors.ts';
import { applyPlan } from './apply.ts';
import { keepReplaced } from './keep.ts';
import { Ledger } from './ledger.ts';
import { sendObjects, type SideState } from './objects.ts';
import { changesFor, type ExchangePlan, planExchange } from './plan.ts';
import type { Seen } from './progress.ts';
import { sendSettings, settingsToSend } from './settings.ts';
import type { Pair, Side } from './side.ts';
import { hashFunctionOf, HEAD, INDEX, type Items, type Snapshot } from './snapshot.ts';
import { mergeStaged } from './staged.ts';

const ID_KEY = 'codex-devpod.exchange';

export interface ExchangeHooks {
  /** Receives one line for each replaced value, which says where that value is kept. */
  onKept: (lines: string[]) => void;
  /** Fills a workspace's empty repository faster than an exchange can. */
  seed?: (host: SideState, workspace: Side) => Promise<void>;
}

/** Brings both sides of a repository to the same state. Gives their snapshots from before the exchange. */
export async function exchangeRepository(
  pair: Pair,
  stamps: Seen['stamps'],
  hooks: ExchangeHooks,
): Promise<{ host: SideState; workspace: SideState }> {
  const looking = bothOf(pair.host.snapshot(stamps.host), pair.workspace.snapshot(stamps.workspace));
  const ledger = new Ledger(pair.ledger);
  const [onHost, inWorkspace] = await looking;
  const host = stateOf(pair.host, onHost);
  if (inWorkspace === 'absent') {
    await pair.workspace.run([['create', hashFunctionOf(host)]]);
    const { gitDir } = pair.workspace.location;
    if (ledger.id)
      hooks.onKept([`The workspace's repository was damaged, and is made anew. What remained is in ${gitDir}.`]);
    await hooks.seed?.(host, pair.workspace);
  }
  const workspace = stateOf(pair.workspace, inWorkspace === 'absent' ? await pair.workspace.snapshot() : inWorkspace);
  if (!ledger.id || workspace.config.get(ID_KEY)?.at(-1) !== ledger.id) {
    // A side that has only just been made has changed nothing.
    ledger.startOver(inWorkspace === 'absent' ? workspace.items : isEmpty(host) ? host.items : new Map());
    await pair.workspace.run([['set_config', ID_KEY, ledger.id]]);
  }
  ledger.recover({ host: host.items, workspace: workspace.items });

  const settings = settingsToSend(host);
  const hasNewSettings = !isDeepStrictEqual(settings, ledger.settings);
  await sendSettings(pair.workspace, ledger.settings, settings);
  ledger.settings = settings;
  const plan = planExchange(ledger.base, host, workspace);
  const staged = host.items.get(INDEX);
  if (staged && staged !== ledger.base.get(INDEX)) ledger.userIndex = staged;
  if (staged && staged === host.headTree) ledger.userIndex = undefined;
  await carryOut(plan, { host, workspace, ledger }, hooks);
  if (plan.agreed.size > 0 || hasNewSettings) ledger.save();
  return { host, workspace };
}

async function carryOut(
  plan: ExchangePlan,
  { host, workspace, ledger }: { host: SideState; workspace: SideState; ledger: Ledger },
  hooks: ExchangeHooks,
): Promise<void> {
  const { base, userIndex } = ledger;
  const fromWorkspace = pick(workspace.items, [...changesFor(plan, host.items), ...plan.overruled]);
  await sendObjects({ from: workspace, to: host, wanted: fromWorkspace, base, isChecked: true });
  if (plan.mergesIndex) await mergeIndex(plan, base, host, workspace);
  const kept = await keepReplaced(plan, { host, workspace, userIndex });
  if (kept.length > 0) hooks.onKept(kept);
  ledger.announce(plan, workspace.items);
  await applyPlan(plan, host);
  const fromHost = pick(plan.agreed, changesFor(plan, workspace.items));
  await sendObjects({ from: host, to: workspace, wanted: fromHost, base, isChecked: false });
  await applyPlan(plan, workspace);
  for (const [key, value] of plan.agreed) ledger.agree(key, value);
}

async function mergeIndex(plan: ExchangePlan, earlier: Items, host: SideState, workspace: SideState): Promise<void> {
  const [base = '', ours = '', theirs = ''] = [earlier, host.items, workspace.items].map((items) => items.get(INDEX));
  // If `git gc` has dropped the earlier tree, the host's index stands as it is.
  const merged = await mergeStaged(host.side, { base, ours, theirs }).catch(() => undefined);
  if (merged) plan.agreed.set(INDEX, merged.tree);
  if (merged?.isWhole) plan.overruled = plan.overruled.filter((key) => key !== INDEX);
}

function stateOf(side: Side, seen: Snapshot | 'absent' | 'no-git'): SideState {
  const { name } = side.shell;
  if (seen === 'no-git') throw new Failure('no-git', `There is no git in ${name}.`, { fix: 'Install git there.' });
  if (seen === 'absent') {
    const fix = 'Check that folder.';
    throw new Failure('git-failed', `There is no repository at ${side.location.gitDir} in ${name}.`, { fix });
  }
  if (seen.isIndexLocked) {
    throw new Failure('git-failed', `Git's index is locked in ${name}: ${side.location.gitDir}/index.lock`, {
      fix: 'Let that git command end. If none runs, delete the file.',
    });
  }
  return { ...seen, side };
}

function isEmpty({ items }: Snapshot): boolean {
  return [...items.keys()].every((key) => key === HEAD || key === INDEX);
}

function pick(items: Map<string, string | undefined>, keys: string[]): Items {
  return new Map(keys.flatMap((key) => (items.get(key) === undefined ? [] : [[key, items.get(key) ?? '']])));
}

/** Waits for both even if one fails, since a shell takes one request at a time. */
async function bothOf<Result>(first: Promise<Result>, second: Promise<Result>): Promise<[Result, Result]> {
  await Promise.allSettled([first, second]);
  return [await first, await second];
}
