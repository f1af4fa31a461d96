import type { Provider } from '../bridge/bridge.ts';
import type { CodexArguments } from '../codex/arguments.ts';
import type { HostCodex } from '../provision/host-codex.ts';
import { pickSettings, type SettingName, type Settings, settingsIn } from '../settings/table.ts';
import { forbidReuse } from '../system/caller.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { warn } from '../system/dialog.ts';
import { usageFailure } from '../system/errors.ts';
import type { SessionSpec } from './spec.ts';

export interface Model {
  /** With no provider of ours, Codex's own configuration chooses one. */
  provider?: Provider;
  /** The settings that get the same model again. */
  remembered: Settings;
  /** Throws if a scripted model's expectations were not met. */
  verify?(): void;
}

/** Starts the provider that the settings ask for. If it cannot work, this fails before the workspace is touched. */
export async function startModel(
  { settings, typed = {} }: SessionSpec,
  codexArgs: CodexArguments,
  hostCodex: () => Promise<HostCodex>,
  cleanup: Cleanup,
): Promise<Model> {
  warnOfOtherProviders(settings, typed, codexArgs);
  const { fixture, remory } = settings;
  const isLocal = wantsLocalModel(settings, codexArgs);
  if (fixture !== undefined) {
    const { readFixture } = await import('../providers/fixture/format.ts');
    const script = readFixture(fixture);
    if (!script.repeat) forbidReuse();
    const provider = await (await import('../providers/fixture/server.ts')).serveFixture(script);
    cleanup.add(() => provider.close());
    return { provider, remembered: {}, verify: () => provider.verify() };
  }
  // Such a server can be given another model between two commands, which no file would show.
  if (remory || isLocal) forbidReuse();
  if (remory) {
    if (isLocal) throw usageFailure('Both --remory and --oss choose the model.', 'Leave one of them out.');
    const { 'model-path': modelPath, 'online-training': onlineTraining } = settings;
    const { serveRemory } = await import('../remory/provider.ts');
    const provider = await serveRemory({ url: remory, modelPath, onlineTraining, hostCodex }, cleanup);
    return { provider, remembered: pickSettings(settings, ['remory', 'model-path', 'online-training']) };
  }
  if (!isLocal) return { remembered: { oss: false } };
  const { chooseLocalModel } = await import('../providers/local/choose.ts');
  const { serveLocalModel } = await import('../providers/local/provider.ts');
  const { localProvider: kind, model = settings.model } = codexArgs;
  const choice = await chooseLocalModel({ url: settings['oss-server-url'], kind, model });
  const provider = await serveLocalModel(choice, await hostCodex(), cleanup);
  return { provider, remembered: { 'oss-server-url': choice.url, model: choice.model } };
}

export function wantsLocalModel(settings: Settings, { isOss }: CodexArguments): boolean {
  return isOss ?? settings.oss ?? settings['oss-server-url'] !== undefined;
}

/** Names the typed options that are for another provider than the one chosen. */
function warnOfOtherProviders(settings: Settings, typed: Settings, codexArgs: CodexArguments): void {
  const among = (names: SettingName[]): string[] => names.filter((name) => typed[name]).map((name) => `--${name}`);
  const say = (unused: string[], reason: string): void => {
    if (unused.length > 0) warn(`Not using ${unused.join(', ')}: ${reason}.`);
  };
  if (settings.fixture !== undefined) say(among(['oss', 'oss-server-url', 'remory']), '--fixture is the model');
  if (!settings.remory) say(among(settingsIn('Remory')), 'there is no --remory');
  if (codexArgs.localProvider && !wantsLocalModel(settings, codexArgs)) say(['--local-provider'], 'there is no --oss');
}
