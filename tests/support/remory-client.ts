import { parse } from 'smol-toml';
import { onTestFinished } from 'vitest';
import { findHostCodex } from '../../lib/provision/host-codex.ts';
import { type RemoryOptions, serveRemory } from '../../lib/remory/provider.ts';
import { Cleanup } from '../../lib/system/cleanup.ts';
import { withUser } from '../../lib/system/dialog.ts';
import { CODEX } from './host.ts';

/** The Remory provider in this process, and requests to it as Codex sends them. */
export async function startProvider(options: Omit<RemoryOptions, 'hostCodex'>) {
  const cleanup = new Cleanup();
  onTestFinished(() => cleanup.run());
  const warnings: string[] = [];
  const warn = (message: string) => warnings.push(message);
  const provider = await withUser({ warn }, () =>
    serveRemory({ ...options, hostCodex: () => findHostCodex(CODEX) }, cleanup),
  );
  const settings = parse(provider.configArgs[1]!) as { model_providers: { remory: { base_url: string } } };
  const url = `${settings.model_providers.remory.base_url}/responses`;

  const open = (body: object, turn: object = {}, signal?: AbortSignal) =>
    fetch(url, {
      method: 'POST',
      body: JSON.stringify(body),
      headers: {
        authorization: `Bearer ${Object.values(provider.env)[0]}`,
        'x-codex-turn-metadata': JSON.stringify({ thread_id: 'root', ...turn }),
      },
      signal,
    });

  /** The response as its last event has it. */
  async function ask(body: object, turn?: object) {
    const stream = await (await open(body, turn)).text();
    return JSON.parse(stream.slice(stream.lastIndexOf('\ndata: ') + '\ndata: '.length)).response;
  }
  return { provider, url, warnings, open, ask };
}
