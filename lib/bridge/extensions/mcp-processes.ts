import { type Message, parseMessage } from '../../codex/rpc.ts';
import { MESSAGE_LIMIT_BYTES } from '../../http/web-sockets.ts';
import type { Cleanup } from '../../system/cleanup.ts';
import { type Fields, fieldsOf } from '../../system/fields.ts';
import { lineSplitter } from '../../system/lines.ts';
import { type Process, start } from '../../system/processes.ts';
import { newToken } from '../../system/secrets.ts';
import { ENVIRONMENT_ID } from '../front/pins.ts';
import type { AppServer, AppServerLaunch } from '../host/app-server.ts';
import type { Detour, DetourEnds } from '../remote/detour.ts';
import type { Remote } from '../remote/remote.ts';

const MARK = 'CODEX_DEVPOD_HOST_TOKEN';
const GREETING_ID = 'codex-devpod';

// What plain Codex gives every server, besides its `env` and `env_vars`.
const INHERITED = new RegExp(
  `^(${[
    'HOME|LOGNAME|PATH|SHELL|USER|LANG|LC_ALL|TERM|TMPDIR|TZ|__CF_USER_TEXT_ENCODING',
    'SSL_CERT_FILE|NODE_EXTRA_CA_CERTS|(REQUESTS|CURL)_CA_BUNDLE|(GIT_SSL|CARGO_HTTP)_CAINFO|PIP_CERT|npm_config_cafile',
  ].join('|')})$`,
);

/**
 * Runs stdio MCP servers on the host, though Codex has no environment there. Codex takes them for servers in the
 * workspace, and the relay sends each start that carries this run's token to an exec-server on the host. Serving them
 * over HTTP would mean renaming them: Codex's settings only merge, so a server's `command` cannot be taken away.
 */
export class McpProcesses {
  readonly #token = newToken();
  readonly #launch: AppServerLaunch;
  #isUsed = false;

  constructor(launch: AppServerLaunch) {
    this.#launch = launch;
  }

  /** The settings that make Codex start a stdio server on the host. */
  onHost(server: Fields): Fields {
    return { ...server, environment_id: ENVIRONMENT_ID, env: { ...fieldsOf(server.env), [MARK]: this.#token } };
  }

  /** The settings that make Codex start a stdio server in the workspace, which `supervise` covers too. */
  inWorkspace(server: Fields): Fields {
    this.#isUsed = true;
    return { ...server, environment_id: ENVIRONMENT_ID };
  }

  /** Restarts the servers with each new exec-server, and stops them. Call it after the relay is added to `cleanup`. */
  supervise(appServer: AppServer, remote: Remote, cleanup: Cleanup): void {
    remote.onReconnect((isNewServer) => {
      if (isNewServer && this.#isUsed) appServer.call('config/mcpServer/reload', undefined).catch(() => undefined);
    });
    // The app-server stops them through the relay. Without the relay it would hang, with its conversations locked.
    cleanup.add(() => this.#isUsed && appServer.stop());
  }

  readonly openDetour = ({ toCodex }: DetourEnds): Detour => {
    const processes = new Set<unknown>();
    let runner: Promise<Process> | undefined;
    const take = (request: Message): boolean => {
      const { id, method, params = {} } = request;
      const { [MARK]: token, ...env } = fieldsOf(params.env);
      if (token !== undefined && token !== this.#token) {
        toCodex({ id, error: { code: -32600, message: 'This MCP server was set up by another run.' } });
        return true;
      }
      if (method === 'process/start' && token === this.#token) {
        this.#isUsed = true;
        processes.add(params.processId);
        const inherited = Object.entries(this.#launch.env).filter(([name]) => INHERITED.test(name));
        Object.assign(params, { env: { ...Object.fromEntries(inherited), ...env }, envPolicy: null });
      } else if (!processes.has(params.processId)) return false;
      (runner ??= this.#startRunner(toCodex)).then(
        ({ stdin }) => (stdin.writable ? stdin.write(lineOf(request)) : toCodex({ id, error: RUNNER_ENDED })),
        () => toCodex({ id, error: RUNNER_ENDED }),
      );
      return true;
    };
    return { take, close: () => void runner?.then(({ stdin }) => stdin.end()).catch(() => undefined) };
  };

  /** Starts a private exec-server. It ends its processes when its stdin closes, which happens if we are killed. */
  #startRunner(toCodex: DetourEnds['toCodex']): Promise<Process> {
    const args = ['exec-server', '--listen', 'stdio', '--concurrent-requests', '32'];
    const { executable, anchor, env } = this.#launch;
    const runner = start(executable, args, { cwd: anchor, env, detached: true });
    runner.stderr.resume();
    runner.stdin.write(lineOf({ id: GREETING_ID, method: 'initialize', params: { clientName: 'codex-devpod' } }));
    return new Promise((resolve, reject) => {
      let isGreeted = false;
      const onLine = (line: Buffer): void => {
        if (isGreeted) return toCodex(parseMessage(line));
        isGreeted = parseMessage(line).id === GREETING_ID;
        if (!isGreeted) return;
        runner.stdin.write(lineOf({ method: 'initialized', params: {} }));
        resolve(runner);
      };
      runner.stdout.on('data', lineSplitter(MESSAGE_LIMIT_BYTES, onLine));
      runner.exited.then(() => reject(new Error(RUNNER_ENDED.message)), reject);
    });
  }
}

const RUNNER_ENDED = { code: -32603, message: 'The process that runs MCP servers on the host has ended.' };

function lineOf(message: Message): string {
  return `${JSON.stringify(message)}\n`;
}
