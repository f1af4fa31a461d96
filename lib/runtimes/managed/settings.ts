import type { ContainerSettings } from '../../settings/table.ts';
import { type Failure, usageFailure } from '../../system/errors.ts';
import { hostPath } from '../../system/paths.ts';

type Name = keyof ContainerSettings;
type Form = [isValid: (text: string) => boolean, example: string];

/** As a value, it takes back a remembered one. */
const DEFAULT = 'default';
export const IMAGE_NAME = /^[a-z\d][\w.:/@-]*$/i;
const SIZE = /^(\d+(?:\.\d+)?) ?([kmgt])(?:i?b)?$/i;

const matching = (pattern: RegExp, example: string): Form => [(text) => pattern.test(text), example];
const SIZE_FORM: Form = [(text) => bytesOf(text) >= 2 ** 20, 'a size of 1m or more with its unit, such as 512m or 4g'];
const FORMS: Record<Name, Form> = {
  // Codex has an --image too.
  image: [
    (text) => IMAGE_NAME.test(text) && !/\.(png|jpe?g|gif|webp)$/i.test(text),
    'default, desktop or a container image. A picture for Codex goes after --',
  ],
  'base-image': matching(IMAGE_NAME, 'an image, such as debian:13'),
  // The host's network holds our own listeners, and every service that trusts loopback.
  network: matching(/^(?!host$)[a-z\d][\w.-]*$/i, "none, or the name of a network other than the host's"),
  cpus: [(text) => /^\d*\.?\d+$/.test(text) && Number(text) >= 0.01, 'a number, such as 4 or 1.5'],
  memory: SIZE_FORM,
  'pids-limit': matching(/^[1-9]\d{0,6}$/, 'a whole number, such as 4096'),
  'tmp-size': SIZE_FORM,
  'shm-size': SIZE_FORM,
  seccomp: matching(/./, 'a file'),
  gpus: matching(/^\w[\w:-]*(, ?\w[\w:-]*)*$/, 'all, or devices such as 0,1'),
  platform: matching(/^linux\/\w+(\/\w+)?$/, 'a platform, such as linux/amd64'),
  rosetta: matching(/^(true|false)$/, 'true or false'),
  'dns-search': matching(/^\w[\w.-]*$/, 'a domain, such as example.internal'),
  remember: matching(/^(true|false)$/, 'true or false'),
};

/** Those of the options that are about a managed container, checked. Undefined if there are none. */
export function containerSettingsOf(options: ContainerSettings): ContainerSettings | undefined {
  const given = (Object.keys(FORMS) as Name[]).flatMap((name) => {
    const value = options[name];
    if (value === undefined) return [];
    const [isValid, example] = FORMS[name];
    const wrong = [value].flat().find((item) => item !== DEFAULT && !isValid(String(item)));
    if (wrong !== undefined) throw usageFailure(`--${name} cannot be "${String(wrong)}".`, `Give ${example}.`);
    return [[name, name === 'seccomp' && value !== DEFAULT ? hostPath(String(value)) : value] as const];
  });
  return given.length > 0 ? Object.fromEntries(given) : undefined;
}

/** In a fixed order, so that equal settings give equal JSON. */
export function mergeSettings(remembered?: ContainerSettings, given?: ContainerSettings): ContainerSettings {
  const merged = containerSettingsOf({ ...remembered, ...given, remember: undefined }) ?? {};
  return Object.fromEntries(Object.entries(merged).filter(([, value]) => value && String(value) !== DEFAULT));
}

/** Not a number, unless it is a size with a unit. */
export function bytesOf(size: string): number {
  const [, amount, unit = ''] = SIZE.exec(size) ?? [];
  return Math.round(Number(amount) * 1024 ** ('kmgt'.indexOf(unit.toLowerCase()) + 1));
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
