import { stripVTControlCharacters } from 'node:util';
import path from 'node:path';
import { type AppServerClient, connectToAppServer } from '../../codex/app-server-client.ts';
import type { Endpoint } from '../../http/web-sockets.ts';
import type { Cleanup } from '../../system/cleanup.ts';
import { withDeadline } from '../../system/deadline.ts';
import { hexDigest } from '../../system/digest.ts';
import { Failure } from '../../system/errors.ts';
import { writeFix } from '../../system/files.ts';
import { hostPath } from '../../system/paths.ts';
import { keepTail, type Process } from '../../system/processes.ts';
import { newToken } from '../../system/secrets.ts';
import { startTethered } from '../../system/tether.ts';
import { SKILL_INSTALLS } from './features.ts';

const START_LIMIT_MS = 60_000;

export interface AppServerLaunch {
  executable: string;
  anchor: string;
  env: NodeJS.ProcessEnv;
  /** `-c`, `--enable` and `--disable` options. */
  configArgs: string[];
  /** The client that the conversations are credited to, as Codex names it. */
  client: { name: string; version: string };
}

/** The app-server's address, and the bridge's own connection to it. */
export interface AppServer extends Endpoint, AppServerClient {
  /** Settles once the process has ended, which takes 2 s at most. */
  stop(): Promise<unknown>;
}

/** Starts Codex's app-server on the host, with no environment to run anything in. */
export async function startAppServer(launch: AppServerLaunch, cleanup: Cleanup): Promise<AppServer> {
  const token = newToken();
  const server = startTethered(launch.executable, commandLine(launch, token), {
    cwd: launch.anchor,
    env: { ...launch.env, CODEX_EXEC_SERVER_URL: 'none', RUST_BACKTRACE: '0' },
  });
  cleanup.add(() => server.stop());
  server.stdout.resume();
  const home = hostPath(launch.anchor, launch.env.CODEX_SQLITE_HOME ?? launch.env.CODEX_HOME ?? '');
  const { listening, ended } = watch(server, home);
  const ready = listening.then(async (url) => {
    const client = await connectToAppServer({ url, token }, { ...launch.client, ended });
    cleanup.add(() => client.close());
    const stop = (): Promise<unknown> => {
      server.stop();
      return server.exited;
    };
    return { ...client, url, token, stop };
  });
  return withDeadline(
    Promise.race([ready, ended.then((failure) => Promise.reject(failure))]),
    START_LIMIT_MS,
    () => new Failure('app-server', "Codex's app-server did not start within a minute.", { fix: RUN_PLAIN_CODEX }),
  );
}

const RUN_PLAIN_CODEX = 'Check that plain `codex` starts on this machine; its config.toml is the usual cause.';

function commandLine({ anchor, configArgs }: AppServerLaunch, token: string): string[] {
  return [
    'app-server',
    ...configArgs,
    // Trusted for this run only: otherwise Codex asks, and writes the answer to the user's config.
    ...['-c', `projects={${JSON.stringify(anchor)}={trust_level="trusted"}}`],
    ...['--disable', SKILL_INSTALLS],
    ...['--listen', 'ws://127.0.0.1:0'],
    ...['--ws-auth', 'capability-token', '--ws-token-sha256', hexDigest(token)],
  ];
}

function watch({ stderr, exited }: Process, home: string): { listening: Promise<string>; ended: Promise<Failure> } {
  const log = keepTail(stderr);
  const listening = new Promise<string>((resolve) => {
    stderr.on('data', function lookForAddress() {
      const url = /(ws:\/\/127\.0\.0\.1:\d+)\s/.exec(`${stripVTControlCharacters(log())}\n`)?.[1];
      if (!url) return;
      stderr.off('data', lookForAddress);
      resolve(url);
    });
  });
  const logClosed = new Promise((resolve) => stderr.once('close', resolve));
  const ended = Promise.all([exited, logClosed]).then(([status]) => {
    const reason = /^Error: [^]*/m.exec(log())?.[0] ?? '';
    return new Failure('app-server', `Codex's app-server ended with status ${status}. ${reason}`.trim(), {
      fix: writeFix(path.join(home, 'config.toml')) ?? RUN_PLAIN_CODEX,
    });
  });
  return { listening, ended };
}
