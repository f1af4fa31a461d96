import { AsyncResource } from 'node:async_hooks';
import type { Attendants, SessionGate } from '../gate/session-gate.ts';
import type { Settings } from '../settings/table.ts';
import { caller } from '../system/caller.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { usageFailure } from '../system/errors.ts';
import { withoutRepeats } from '../system/without-repeats.ts';
import { type GateSite, refusalText } from '../workspace/gate-site.ts';
import type { WorkspaceTarget } from '../workspace/workspace.ts';

const MOST_WARNINGS = 20;

export interface Gating extends Pick<SessionGate, 'wake' | 'rest'> {
  checkUrl: SessionGate['checkUrl'];
  /** Opens workspaces whose gate is being served, if they have one. */
  target: WorkspaceTarget;
  /** Until this is called, nobody is asked, and the caller is warned of each refusal once. */
  attend(attendants: Attendants): void;
}

/** Serves the network gate for a session. Nothing of it is loaded for a workspace that has none. */
export function gateWorkspace(target: WorkspaceTarget, settings: Settings, cleanup: Cleanup): Gating {
  let attendants = warningAttendants();
  let preparing: Promise<SessionGate> | undefined;
  let gate: SessionGate | undefined;
  const prepare = async (): Promise<SessionGate> => {
    const { SessionGate } = await import('../gate/session-gate.ts');
    gate = await SessionGate.prepare(target, settings, {
      ask: (peer) => attendants.ask(peer),
      onRefused: (peer, reason) => attendants.onRefused(peer, reason),
    });
    cleanup.add(() => gate?.close());
    return gate;
  };
  const serve = async (site: GateSite): Promise<void> => (await (preparing ??= prepare())).serve(site);
  const open: WorkspaceTarget['open'] = async (options) => {
    if (settings.credential?.length && !target.isGated?.())
      throw usageFailure('--credential needs the network gate.', 'Leave out --network, or use --forward.');
    // A missing credential is told before a container is touched.
    if (settings.credential?.length) await (preparing ??= prepare());
    const workspace = await target.open({ ...options, mayBeGated: settings.sandbox === undefined, onGate: serve });
    if (!workspace.gate) return workspace;
    await serve(workspace.gate).catch(async (error: unknown) => {
      await workspace.link.close();
      throw error;
    });
    return gate?.equip(workspace) ?? workspace;
  };
  return {
    target: { ...target, open },
    // The gate may be another session's, and would call these in that one's context.
    attend: ({ ask, onRefused }) =>
      void (attendants = { ask: AsyncResource.bind(ask), onRefused: AsyncResource.bind(onRefused) }),
    wake: async () => gate?.wake(),
    rest: () => gate?.rest(),
    checkUrl: async (url) => gate?.checkUrl(url),
  };
}

function warningAttendants(): Attendants {
  const { user } = caller();
  const warnOnce = withoutRepeats((message) => user.warn(message), MOST_WARNINGS);
  return {
    ask: () => Promise.resolve('unattended'),
    onRefused: (peer, reason) => warnOnce(refusalText(peer, reason)),
  };
}
