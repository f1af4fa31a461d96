import { packNames } from '../../../mcp/packs/registry.ts';
import { serveToolsOverStdio } from '../../session/tool-server.ts';
import type { Completer } from '../../settings/option.ts';
import { RUN_SETTINGS, without } from '../../settings/uses.ts';
import { caller, setProcessCaller } from '../../system/caller.ts';
import { usageFailure } from '../../system/errors.ts';
import type { Definition, Invocation } from '../command.ts';

export const command: Definition = {
  remark: "`mcp add`, `list` and the like are Codex's.",
  settings: without(RUN_SETTINGS, 'tools', 'research-tools', 'codex-arg'),
  mostOperands: Infinity,
  completes: Array<Completer>(20).fill('packs'),
  codexSubcommands: ['add', 'list', 'get', 'remove', 'login', 'logout', 'help'],
  run,
};

async function run({ options, typed, operands, cleanup }: Invocation): Promise<void> {
  const tools = packNames(operands);
  if (tools.length === 0) {
    const fix = "Run `codex-devpod tools` for the names, or `codex-devpod mcp help` for Codex's own commands.";
    throw usageFailure('Name the packs to serve, or all.', fix);
  }
  // The terminal, if there is one, is the client's, so nothing in this process may ask on it.
  setProcessCaller({ ...caller(), user: { ...caller().user, canAsk: () => false } });
  await serveToolsOverStdio({ settings: { ...options, tools }, typed }, cleanup);
}
