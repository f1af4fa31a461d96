import { prepareLaunch } from '../bridge/bridge.ts';
import { type AppServer, startAppServer } from '../bridge/host/app-server.ts';
import { refuseLocalEnvironment } from '../bridge/host/checks.ts';
import { sortCodexArguments } from '../codex/arguments.ts';
import { filesReadAtStart, userCodexHome } from '../codex/home.ts';
import { findHostCodex } from '../provision/host-codex.ts';
import { CLIENTS } from '../session/clients.ts';
import { sessionKey } from '../session/pool/key.ts';
import { HostSources } from '../session/pool/sources.ts';
import { startModel } from '../session/provider.ts';
import type { SessionSpec } from '../session/spec.ts';
import { actFor, caller, newJobEnd } from '../system/caller.ts';
import { Cleanup } from '../system/cleanup.ts';
import { dependOn } from '../system/files.ts';
import { NOBODY } from '../system/user.ts';

const IDLE_MS = 10 * 60_000;

/** A lobby's app-server, as a job of its own that may outlast the editor. */
interface Lendable {
  key: string;
  starting: Promise<AppServer>;
  isCurrent(): boolean;
  stop(): Promise<void>;
}

/** The server that the last editor has left, which the next one with the same settings finds running. */
let spare: { server: Lendable; timer: NodeJS.Timeout } | undefined;

/** Gives an app-server with no workspace, for the caller alone until `cleanup` runs. */
export function borrowServer(spec: SessionSpec, anchor: string, cleanup: Cleanup, isKept: boolean): Promise<AppServer> {
  const key = sessionKey(spec, CLIENTS.editor);
  const left = takeSpare();
  const server = left?.key === key && left.isCurrent() ? left : start(key, spec, anchor);
  if (server !== left) void left?.stop();
  cleanup.add(() => {
    if (!isKept || !server.isCurrent()) return server.stop();
    void takeSpare()?.stop();
    spare = { server, timer: setTimeout(() => void takeSpare()?.stop(), IDLE_MS).unref() };
  });
  return server.starting;
}

function takeSpare(): Lendable | undefined {
  const { server, timer } = spare ?? {};
  clearTimeout(timer);
  spare = undefined;
  return server;
}

function start(key: string, spec: SessionSpec, anchor: string): Lendable {
  const [sources, cleanup, end] = [new HostSources(), new Cleanup(), newJobEnd()];
  let isReusable = true;
  const forbidReuse = (): void => void (isReusable = false);
  const stop = (): Promise<void> => {
    forbidReuse();
    return actFor(own, () => cleanup.run().then(() => end.abort()));
  };
  const job = {
    ended: end.signal,
    crash: () => void stop(),
    forbidReuse,
    dependOn: (file: string) => sources.add(file),
  };
  const own = { ...caller(), user: NOBODY, job };
  const starting = actFor(own, () => launch(spec, anchor, cleanup));
  starting.then(({ ended }) => ended).then(stop, stop);
  return { key, starting, stop, isCurrent: () => isReusable && sources.isUnchanged() };
}

/** It has the sessions' provider, since that decides whether a login is needed and which models there are. */
async function launch({ settings }: SessionSpec, anchor: string, cleanup: Cleanup): Promise<AppServer> {
  const codexArgs = sortCodexArguments(settings['codex-arg'] ?? []);
  const [hostCodex, codexHome] = [await findHostCodex(settings.codex), userCodexHome(settings['codex-home'])];
  [hostCodex.executable, ...filesReadAtStart(codexHome)].forEach(dependOn);
  const untrained = { settings: { ...settings, 'online-training': false } };
  const { provider } = await startModel(untrained, codexArgs, () => Promise.resolve(hostCodex), cleanup);
  const options = { hostCodex, codexHome, provider, configArgs: codexArgs.configArgs, clientName: CLIENTS.editor.name };
  const server = await startAppServer((await prepareLaunch(anchor, options, cleanup)).launch, cleanup);
  await refuseLocalEnvironment(server);
  return server;
}
