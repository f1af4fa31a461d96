import type { SandboxMode } from '../codex/sandbox-modes.ts';
import { listLive } from '../conversations/live.ts';
import { canAsk, choose, note } from '../system/dialog.ts';
import { Failure } from '../system/errors.ts';
import { answersKey, recall, remember } from '../workspace/memory.ts';
import type { Workspace, WorkspaceTarget } from '../workspace/workspace.ts';
import { runRemote } from './remote/command.ts';
import type { ExecServer } from './remote/exec-server.ts';

const PROBE_LIMIT_MS = 20_000;
const GATE_CHOICE = {
  value: 'gate',
  label: 'Rely on the container, with the network gate',
  hint: 'commands reach package registries, and the hosts that you allow',
} as const;

/** Why Codex's sandbox cannot work in the workspace, or undefined if it can. Only running it tells. */
export async function findSandboxProblem(server: ExecServer): Promise<string | undefined> {
  let output = '';
  const status = await runRemote(server, {
    argv: [server.codex, 'sandbox', '--', '/bin/sh', '-c', ':'],
    signal: AbortSignal.timeout(PROBE_LIMIT_MS),
    onOutput: (chunk) => (output = (output + chunk.toString()).slice(-2000)),
  });
  if (status === 0) return undefined;
  return /^bwrap: [^,.\n]+/m.exec(output)?.[0] ?? (output.trim().split('\n').at(-1) || `status ${status}`);
}

interface SandboxProblem {
  target: WorkspaceTarget;
  workspace?: Pick<Workspace, 'gate' | 'offerGate'>;
  problem: string;
  /** The user named workspace-write for this run. */
  isRequired: boolean;
}

/** What to run with instead of a sandbox that cannot work. Only the user's own answer lowers isolation. */
export async function chooseFallback({ target, workspace, problem, isRequired }: SandboxProblem): Promise<SandboxMode> {
  const explanation = `Codex's own sandbox cannot start in ${target.name} (${problem}).`;
  const failure = (fix: string): Failure => new Failure('no-sandbox', explanation, { fix });
  const { isHost, isContainer, takesContainerSettings } = target.abilities;
  const containerRepair = takesContainerSettings ? MANAGED_REPAIR : CONTAINER_REPAIR;
  const repair = isContainer ? containerRepair : HOST_REPAIR;
  if (isRequired || isHost) throw failure(repair);

  const boundary = isContainer ? 'the container' : 'the remote account';
  const { sandboxFallback: remembered, acceptsGate } = recall(answersKey(target.key));
  const { place } = target.request.copy ?? {};
  const isAgreed = workspace?.gate ?? (workspace && place?.kind === 'account' && place.mayLackSandbox);
  if (remembered ?? isAgreed) return remembered ?? 'danger-full-access';
  const turnGateOn = await workspace?.offerGate?.();
  // The workspace's programs need the gate from their start, so the session is opened again.
  const withGate = (): Failure => {
    turnGateOn?.();
    return new Failure('gate-chosen', `${target.name} now has the network gate.`, { fix: 'Run this again.' });
  };
  // Another conversation there would lose its network without anyone having chosen that.
  const isFree = (): boolean => target.isGated?.() || !listLive().some((live) => live.workspace === target.key);
  if (turnGateOn && (acceptsGate || !canAsk()) && isFree()) {
    note(`${explanation} The container and its network gate take its place.`);
    throw withGate();
  }
  if (!canAsk()) {
    throw failure(`Add --sandbox danger-full-access to rely on ${boundary} alone, or --sandbox read-only.\n${repair}`);
  }
  note(
    `${explanation}\nThat is usual${isContainer ? ' in Docker' : ' on a hardened host'}. Your login stays on this machine whichever you choose.`,
  );
  const answer = await choose(`How should Codex run in ${target.name}? (remembered; --sandbox overrides it)`, [
    ...(turnGateOn ? [GATE_CHOICE] : []),
    { value: 'stop', label: 'Stop, and show me how to make the sandbox work' },
    { value: 'danger-full-access', label: `Rely on ${boundary} alone`, hint: 'commands can do all that its user can' },
    { value: 'read-only', label: 'Read-only, with approvals', hint: 'Codex asks before it runs or changes anything' },
  ]);
  if (answer === 'gate') throw withGate();
  if (answer === 'stop') throw failure(repair);
  remember(answersKey(target.key), { sandboxFallback: answer });
  return answer;
}

const UBUNTU_LIMIT = `Ubuntu 24.04 and later also need an AppArmor profile that allows Codex's bwrap "userns", or \`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0\`, which lifts that protection for the whole machine.`;

const CONTAINER_REPAIR = `To make the sandbox work, add "securityOpt": ["seccomp=unconfined", "apparmor=unconfined"] to devcontainer.json (or --security-opt to docker run) and recreate the container.
A narrower way than the first is Docker's default seccomp profile plus clone, unshare, mount, umount2 and pivot_root. The second matters only if the engine's machine has AppArmor.
${UBUNTU_LIMIT}`;

const MANAGED_REPAIR = `To make the sandbox work, the engine's machine must let unprivileged users create user namespaces and mount in them. Docker's AppArmor profile forbids that, and so may a profile given to --seccomp. Rootless Podman (--runtime podman) applies no AppArmor profile.
${UBUNTU_LIMIT}`;

const HOST_REPAIR = `To make the sandbox work, let unprivileged users create user namespaces there: see the sysctl user.max_user_namespaces.
${UBUNTU_LIMIT}`;
