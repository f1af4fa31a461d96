import { caller } from '../system/caller.ts';
import type { Resource } from './download.ts';

/** A route of the Hugging Face hub, or of the mirror in `HF_ENDPOINT`. */
export function onHub(route: string): Resource {
  const hub = caller().env.HF_ENDPOINT?.trim().replace(/\/+$/, '') || 'https://huggingface.co';
  return { url: `${hub}/${route}` };
}
