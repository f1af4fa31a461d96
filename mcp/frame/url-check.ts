import { AsyncLocalStorage } from 'node:async_hooks';
import type { PackHost } from './tool.ts';

/** A crawl goes on after its call, so the check travels with all the work that a call starts. */
export const urlCheck = new AsyncLocalStorage<PackHost['checkUrl']>();

/** Throws if the workspace's network gate would refuse this address. */
export async function checkUrl(url: URL): Promise<void> {
  await urlCheck.getStore()?.(url);
}
