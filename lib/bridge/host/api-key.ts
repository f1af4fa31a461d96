import { Failure, messageOf } from '../../system/errors.ts';
import { fieldsOf } from '../../system/fields.ts';
import type { AppServer } from './app-server.ts';

/** The app-server keeps its login in memory, and leaves the user's stored one alone. These must be its last options. */
export const LOGIN_IN_MEMORY = ['-c', 'cli_auth_credentials_store="ephemeral"'];

/** `codex exec` signs in with `CODEX_API_KEY`, but the app-server does not read that variable. */
export async function signInWithKey(appServer: AppServer, apiKey: string): Promise<void> {
  const refusal = (reason: string): Failure =>
    new Failure('signed-out', `Codex cannot use CODEX_API_KEY: ${reason}`, {
      fix: 'Unset it, and run `codex-devpod login`.',
    });
  const { config } = await appServer.call('config/read', { includeLayers: false });
  // An administrator's settings come before our option.
  if (fieldsOf(config).cli_auth_credentials_store !== 'ephemeral') throw refusal('it would replace your stored login.');
  await appServer.call('account/login/start', { type: 'apiKey', apiKey }).catch((error: unknown) => {
    throw refusal(messageOf(error));
  });
}
