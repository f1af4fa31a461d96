import { chmodSync, chownSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import type { ContainerSpec } from '../../engines/spec.ts';
import { Failure } from '../../system/errors.ts';
import { saving } from '../../system/files.ts';
import { findOnPath, run } from '../../system/processes.ts';
import type { Bind } from '../../workspace/binds.ts';
import { homeOf, type ManagedProject } from './project.ts';

export const USER_NAME = 'codex';
export const HOME = `/home/${USER_NAME}`;

/** Above the ids that distributions give to people, and outside systemd's ranges: no account gains by the access list. */
const SPARE_ID = 60_900;

type ContainerUser = ContainerSpec['user'];

/** The host's user. Root gets the project's owner instead, or a spare id if that is root too. */
export function containerUser(folder: string): ContainerUser {
  const host = { uid: process.getuid?.() ?? 0, gid: process.getgid?.() ?? 0 };
  const { uid, gid } = host.uid === 0 ? statSync(folder) : host;
  return uid === 0 ? { uid: SPARE_ID, gid: SPARE_ID } : { uid, gid: gid || SPARE_ID };
}

export function needsAccessList(folder: string): boolean {
  return process.platform === 'linux' && containerUser(folder).uid !== statSync(folder).uid && process.getuid?.() === 0;
}

/** Lets the spare id use root's files, present and future. They keep their owner, so git on the host trusts them. */
export async function openToContainer(paths: string[]): Promise<void> {
  const setfacl = findOnPath('setfacl');
  const entries = `user:${SPARE_ID}:rwX,default:user:${SPARE_ID}:rwX`;
  const args = ['--recursive', '--physical', '--modify', entries, '--', ...paths];
  const outcome = setfacl ? await run(setfacl, args, { timeoutMs: 10 * 60_000 }) : undefined;
  if (outcome?.status === 0) return;
  const cause = outcome?.stderr.split('\n')[0] ?? 'setfacl is not installed';
  throw new Failure('root-project', `Cannot open root's files to the container's user: ${cause}.`, {
    fix: 'Install the package acl, or give the project to another user with `chown -R`.',
  });
}

/** The mounts that give the container's user a name in any image, and a home that outlasts the container. */
export function userMounts(project: ManagedProject, user: ContainerUser): Bind[] {
  const home = homeOf(project);
  saving(home, () => {
    mkdirSync(home, { recursive: true, mode: 0o700 });
    if (process.getuid?.() === 0) chownSync(home, user.uid, user.gid);
  });
  return [{ source: home, target: HOME }, ...accountMounts(project, user)];
}

export function accountMounts({ stateFolder }: ManagedProject, { uid, gid }: ContainerUser): Bind[] {
  const files = {
    passwd: `root:x:0:0::/root:/bin/sh\n${USER_NAME}:x:${uid}:${gid}::${HOME}:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n`,
    group: `root:x:0:\n${USER_NAME}:x:${gid}:\nnogroup:x:65534:\n`,
  };
  return Object.entries(files).map(([name, text]) => {
    const source = path.join(stateFolder, name);
    saving(source, () => {
      writeFileSync(source, text);
      chmodSync(source, 0o644);
    });
    return { source, target: `/etc/${name}`, isReadOnly: true };
  });
}
