import type { ContainerSettings } from '../../settings/table.ts';

const VARIANTS = ['default', 'desktop'] as const;
export type Variant = (typeof VARIANTS)[number];

/** Undefined for an image that is not one of ours. */
export function variantOf({ image = 'default' }: ContainerSettings): Variant | undefined {
  return VARIANTS.find((variant) => variant === image);
}

/** Under `localhost/`, so that no engine looks for it in a public registry. */
export function imageOf(settings: ContainerSettings): string {
  const variant = variantOf(settings);
  if (!variant) return settings.image ?? '';
  return `localhost/codex-devpod:${variant}${settings.platform?.replace('linux', '').replaceAll('/', '-') ?? ''}`;
}
