import { usageFailure } from '../system/errors.ts';
import { containerRuntime } from './container/runtime.ts';
import { devcontainerRuntime } from './devcontainer/runtime.ts';
import { devpodRuntime } from './devpod/runtime.ts';
import { kubernetesRuntime } from './kubernetes/runtime.ts';
import { localRuntime } from './local/runtime.ts';
import { managedRuntime } from './managed/runtime.ts';
import { taskRuntime } from './places/runtime.ts';
import type { AddressForm, Runtime } from './runtime.ts';
import { sshRuntime } from './ssh/runtime.ts';

/** Where several take the same value of `--runtime`, the earlier one is tried first. */
export const RUNTIMES = [
  devpodRuntime,
  devcontainerRuntime,
  managedRuntime,
  containerRuntime,
  sshRuntime,
  kubernetesRuntime,
  localRuntime,
  taskRuntime,
];

export const RUNTIME_CHOICES = ['auto', ...new Set(RUNTIMES.flatMap(({ choices = {} }) => Object.keys(choices)))];

const ADDRESSES = RUNTIMES.flatMap((runtime) => runtime.addresses?.map((address) => ({ ...address, runtime })) ?? []);
export const ADDRESS_FORMS = ADDRESSES.map(({ form }) => form);

export function parseAddress(word: string): (AddressForm & { runtime: Runtime; rest: string }) | undefined {
  for (const address of ADDRESSES) {
    const scheme = address.form.replace(/(:(?:\/\/)?).*/, '$1');
    if (word.toLowerCase().startsWith(scheme)) return { ...address, rest: word.slice(scheme.length) };
  }
  return undefined;
}

/** A sentence such as `docker: why is it slow?` is no address. */
export function isAddress(word: string): boolean {
  return parseAddress(word) !== undefined && !/^\w+:\s/.test(word);
}

/** The runtimes that a value of `--runtime` names. `auto` names none. */
export function runtimesNamed(choice = 'auto'): Runtime[] {
  return RUNTIMES.filter(({ choices = {} }) => Object.hasOwn(choices, choice));
}

export function runsOnHost(choice: string | undefined): boolean {
  return runtimesNamed(choice).some(({ abilities }) => abilities.isHost);
}

/** A worktree's git directory lies outside its folder, so a container needs mounts that we add. */
export function requireWorktreeSupport(choice = 'auto'): void {
  const unable = runtimesNamed(choice).find(({ abilities }) => !abilities.isHost && !abilities.choosesMounts);
  if (!unable) return;
  const problem = `Git would not work in a worktree's ${unable.choices?.[choice]} workspace.`;
  throw usageFailure(problem, 'Use --runtime docker or podman.');
}

/** Gathers one list from every runtime that has it, such as `listWorkspaces`. */
export async function fromAllRuntimes<Item>(list: (runtime: Runtime) => Promise<Item[]> | undefined): Promise<Item[]> {
  return (await Promise.all(RUNTIMES.map(async (runtime) => (await list(runtime)) ?? []))).flat();
}
