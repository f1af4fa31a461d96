import { bytesOf } from '../../settings/forms.ts';
import { type ContainerSettings, pickSettings, type Settings, settingsIn } from '../../settings/table.ts';
import { type Failure, usageFailure } from '../../system/errors.ts';

/** The settings that are about a managed container. Undefined if there are none. */
export function containerSettingsOf(settings: Settings): ContainerSettings | undefined {
  const impliesGate = Boolean(settings['allow-host']?.length || settings.credential?.length);
  const network = settings.network ?? (impliesGate ? 'gate' : undefined);
  const given = pickSettings({ ...settings, network }, settingsIn('Managed container'));
  return Object.keys(given).length > 0 ? given : undefined;
}

/** The result has a fixed order, so that equal settings give equal JSON. `default` takes back a remembered value. */
export function mergeSettings(remembered?: ContainerSettings, given?: ContainerSettings): ContainerSettings {
  const merged = containerSettingsOf({ ...remembered, ...given, remember: undefined }) ?? {};
  return Object.fromEntries(Object.entries(merged).filter(([, value]) => value && String(value) !== 'default'));
}

export function cpusAndMemory({ cpus, memory }: ContainerSettings): { cpus?: number; memoryBytes?: number } {
  return { cpus: cpus ? Number(cpus) : undefined, memoryBytes: memory ? bytesOf(memory) : undefined };
}

export function notManaged(option: string, workspace: string): Failure {
  return usageFailure(
    `--${option} applies only to a managed container, and ${workspace} is not one.`,
    "Leave it out, also from config.toml and the variables. A devcontainer's own settings go in its devcontainer.json.",
  );
}
