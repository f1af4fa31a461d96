import type { Config } from '../../codex/protocol.ts';
import type { Endpoint } from '../../http/web-sockets.ts';
import { Failure, messageOf } from '../../system/errors.ts';
import { ENVIRONMENT_ID } from '../front/pins.ts';
import type { AppServer } from './app-server.ts';

/** The user's Codex settings that we look at, with all of Codex's layers applied. */
export interface CodexSettings extends Partial<Pick<Config, 'sandbox_mode' | 'approval_policy' | 'model_provider'>> {
  default_permissions?: string | null;
  thread_unload_delay_secs?: number | null;
  sandbox_workspace_write?: unknown;
  mcp_servers?: unknown;
  plugins?: unknown;
  features?: unknown;
  projects?: unknown;
  /** The settings that `-c` options have set. */
  fromOptions?: { mcp_servers?: unknown; features?: unknown; model?: unknown };
}

/** Makes sure that the app-server is signed in and cannot run anything on the host, and reads its settings. */
export async function inspectHost(appServer: AppServer, anchor: string): Promise<CodexSettings> {
  const [login, , { config, layers }] = await Promise.all([
    appServer.call('account/read', {}).catch(loginUnchecked),
    refuseLocalEnvironment(appServer),
    appServer.call('config/read', { cwd: anchor, includeLayers: true }).catch((cause: unknown) => {
      throw new Failure('codex-config', `Codex cannot load its configuration: ${messageOf(cause)}`, {
        fix: 'Correct it, then try again.',
        cause,
      });
    }),
  ]);
  if (login.requiresOpenaiAuth && !login.account) {
    throw new Failure('signed-out', 'Codex is not signed in on this machine.', {
      fix: 'Run `codex-devpod login` (or `codex login`) here. The login never enters the workspace.',
    });
  }
  const fromOptions = layers?.find(({ name }) => name.type === 'sessionFlags')?.config;
  return { ...config, fromOptions } as CodexSettings;
}

export async function refuseLocalEnvironment(appServer: AppServer): Promise<void> {
  const local = await appServer.call('environment/status', { environmentId: 'local' }).catch(tooOld);
  if (local.status !== 'unknown') {
    throw new Failure('local-environment', 'This Codex would be able to run commands on the host, so it was stopped.', {
      fix: 'Remove what adds a local environment: an environments.toml, or a wrapper around `codex`.',
    });
  }
}

/** Gives the app-server its one environment. The token goes in a header: Codex quotes the URL to the model. */
export async function addEnvironment(appServer: AppServer, { url, token }: Endpoint): Promise<void> {
  const environmentId = ENVIRONMENT_ID;
  await appServer.call('environment/add', { environmentId, execServerUrl: url, authBearerToken: token }).catch(tooOld);
  await appServer.call('environment/info', { environmentId }).catch(tooOld);
}

/** With a ChatGPT login, Codex asks OpenAI about the account before it answers. */
function loginUnchecked(cause: unknown): never {
  if (cause instanceof Failure) throw cause;
  throw new Failure('login-unchecked', `Codex cannot check your login: ${messageOf(cause)}`, {
    fix: 'Check that this machine reaches ChatGPT. If it does, run `codex-devpod login` again.',
    cause,
  });
}

function tooOld(cause: unknown): never {
  if (cause instanceof Failure) throw cause;
  const [reason = ''] = messageOf(cause).split(', expected one of');
  throw new Failure('old-codex', `This Codex cannot work with a remote workspace: ${reason}`, {
    fix: 'Update Codex on this machine, or name a newer one with --codex.',
    cause,
  });
}
