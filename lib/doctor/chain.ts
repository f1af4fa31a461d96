import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import type { Bridge } from '../bridge/bridge.ts';
import { runRemote } from '../bridge/remote/command.ts';
import { chooseFallback, findSandboxProblem } from '../bridge/sandbox.ts';
import { connectToAppServer } from '../codex/app-server-client.ts';
import type { Turn } from '../codex/protocol.ts';
import { versionDifference } from '../provision/host-codex.ts';
import { type CheckResult, ok, warning } from '../runtimes/checks.ts';
import { CLIENTS } from '../session/clients.ts';
import { openSession, type Session } from '../session/session.ts';
import type { Settings } from '../settings/table.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { withDeadline } from '../system/deadline.ts';
import { Failure } from '../system/errors.ts';
import { temporaryFolder } from '../system/paths.ts';
import { answersKey, recall } from '../workspace/memory.ts';
import type { WorkspaceTarget } from '../workspace/workspace.ts';
import { type Report, resultOfError } from './report.ts';

export const CHAIN_CHECKS = ['Codex there', 'rg', 'Sandbox', 'Scripted turn'];

const COMMAND_LIMIT_MS = 20_000;
const TURN_LIMIT_MS = 120_000;

/** Opens a bridge as any command does, with a scripted model in place of the real one. */
export async function checkChain(
  report: Report,
  target: WorkspaceTarget,
  options: Settings,
  cleanup: Cleanup,
): Promise<void> {
  const proof = randomUUID();
  const open = async (): Promise<Session> => {
    // The one command is our own `echo`, and the sandbox has its own check. Codex's last argument beats all others.
    const words = [...(options['codex-arg'] ?? []), '--sandbox=danger-full-access'];
    const settings = { ...options, fixture: writeFixture(proof, cleanup), 'codex-arg': words, port: [] };
    return openSession({ settings, request: target.request }, CLIENTS.exec, cleanup);
  };
  const session = await report.obtain('Codex there', open, describeCodex);
  if (!session) return report.skip(CHAIN_CHECKS.slice(1), 'Codex there');
  await report.check('rg', () => checkSearch(session.bridge));
  await report.check('Sandbox', () => checkSandbox(session.bridge, target, options));
  await report.check('Scripted turn', () => checkTurn(session, proof, cleanup));
}

function writeFixture(proof: string, cleanup: Cleanup): string {
  const folder = mkdtempSync(path.join(temporaryFolder(), 'codex-devpod-'));
  cleanup.add(() => rmSync(folder, { recursive: true, force: true }));
  const file = path.join(folder, 'doctor.json');
  writeFileSync(file, JSON.stringify({ version: 1, steps: [{ run: `echo ${proof}` }, { say: '{{output}}' }] }));
  return file;
}

function describeCodex({ bridge, hostCodex }: Session): CheckResult {
  const { greeting, codex } = bridge.remote.server;
  const version = greeting.environmentInfo?.executorVersion ?? hostCodex.version;
  if (version === hostCodex.version) return ok(`${version} at ${codex}`);
  return warning(versionDifference(version, hostCodex), 'Leave out --version, --remote-codex and --sync never.');
}

async function checkSearch({ remote }: Bridge): Promise<CheckResult> {
  let output = '';
  const status = await runRemote(remote.server, {
    argv: ['/bin/sh', '-c', 'echo needle | rg --no-config -q needle && rg --version'],
    signal: AbortSignal.timeout(COMMAND_LIMIT_MS),
    onOutput: (chunk) => (output += chunk.toString()),
  });
  const [firstLine = ''] = output.split('\n');
  if (status === 0) return ok(firstLine);
  return warning(`Codex cannot search with rg there. ${firstLine}`, 'Install ripgrep in the workspace.');
}

async function checkSandbox({ remote }: Bridge, target: WorkspaceTarget, { sandbox }: Settings): Promise<CheckResult> {
  const problem = await findSandboxProblem(remote.server);
  if (problem === undefined) return ok('works');
  if (!sandbox && remote.workspace.gate)
    return ok('cannot start, so the container and its network gate are the boundary');
  const chosen = sandbox ?? recall(answersKey(target.key)).sandboxFallback;
  // When the sandbox is required, this asks nothing and explains the repair.
  const { detail, fix } = resultOfError(
    await chooseFallback({ target, problem, isRequired: true }).catch((error: unknown) => error),
  );
  if (chosen === 'workspace-write' || (target.abilities.isHost && !chosen)) return { status: 'failed', detail, fix };
  const unattended = (await remote.workspace.offerGate?.()) ? 'uses the network gate' : 'needs --sandbox';
  const instead = chosen ? `You chose ${chosen} instead.` : `A start asks what to do; unattended, it ${unattended}.`;
  return { status: 'warning', detail: `${detail}\n${instead}`, fix };
}

async function checkTurn({ bridge, hostCodex }: Session, proof: string, cleanup: Cleanup): Promise<CheckResult> {
  const startedAt = performance.now();
  const fix = 'Check that plain `codex exec` works on this machine, and try without your hooks and MCP servers.';
  const { error, items } = await withDeadline(
    Promise.race([runTurn(bridge, hostCodex.version, cleanup), bridge.broken.then((why) => Promise.reject(why))]),
    TURN_LIMIT_MS,
    () => new Failure('timeout', 'The turn did not end within two minutes.', { fix }),
  );
  if (error) throw new Failure('turn-failed', error.message, { fix });
  const answer = items.findLast((item) => item.type === 'agentMessage')?.text;
  if (!answer?.includes(proof)) throw new Failure('turn-failed', "The command's output was lost.", { fix });
  return ok(
    `a model's command ran in the workspace and its output came back (${Math.round(performance.now() - startedAt)} ms)`,
  );
}

/** Runs a turn in an ephemeral conversation, which Codex does not store. */
async function runTurn(bridge: Bridge, version: string, cleanup: Cleanup): Promise<Turn> {
  const client = await connectToAppServer(await bridge.admit({}), { name: 'codex_exec', version });
  cleanup.add(() => client.close());
  const completed = new Promise<Turn>((resolve) =>
    client.onMessage(({ method, params }) => method === 'turn/completed' && resolve(params.turn)),
  );
  const { thread } = await client.call('thread/start', { ephemeral: true });
  await client.call('turn/start', {
    threadId: thread.id,
    input: [{ type: 'text', text: 'doctor', text_elements: [] }],
  });
  return completed;
}
