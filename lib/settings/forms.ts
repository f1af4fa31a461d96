import type { Option } from './option.ts';

type Form = NonNullable<Option['form']>;

export const IMAGE_NAME = /^[a-z\d][\w.:/@-]*$/i;

/** Codex has an `--image` too, which takes a picture. */
export const CONTAINER_IMAGE: Form = [
  { test: (text) => IMAGE_NAME.test(text) && !/\.(png|jpe?g|gif|webp)$/i.test(text) },
  'default, desktop or a container image. A picture for Codex goes after --',
];

/** `host` is refused, since that network has our own listeners, and every service that trusts loopback. */
export const NETWORK: Form = [
  /^(?!host$)[a-z\d][\w.-]*$/i,
  "gate, none, or the name of a network other than the host's",
];

export const CPUS: Form = [
  { test: (text) => /^\d*\.?\d+$/.test(text) && Number(text) >= 0.01 },
  'a number, such as 4 or 1.5',
];

export const GPUS: Form = [/^\w[\w:-]*(, ?\w[\w:-]*)*$/, 'all, or devices such as 0,1'];

export const SIZE: Form = [
  { test: (text) => bytesOf(text) >= 2 ** 20 },
  'a size of 1m or more with its unit, such as 512m or 4g',
];

/** Gives NaN unless the text is a size with a unit. */
export function bytesOf(size: string): number {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) ?([kmgt])(?:i?b)?$/i.exec(size) ?? [];
  return Math.round(Number(amount) * 1024 ** ('kmgt'.indexOf(unit.toLowerCase()) + 1));
}
