import type { Approval } from '../../../workspace/approvals.ts';
import type { Bind } from '../../../workspace/binds.ts';
import { mountValues, parseMount, parseVolume } from '../../devcontainer/mount-syntax.ts';
import { parseOptions } from '../../devcontainer/run-arguments.ts';

/** The options that only one container can have, that tie it to the host, or that decide when it ends. */
const LEFT_OUT = new RegExp(
  `^(-[apP]|--(${[
    'attach|sig-proxy|name|replace|rm|restart|cidfile',
    'publish|publish-all|ip6?|mac-address|net(work)?-alias|volumes-from|volume-driver',
  ].join('|')}))$`,
);

/** A task mounts nothing of the host and publishes no port, so it needs no approval for either. */
export function isKeptByTasks(power: Approval): boolean {
  if (power.kind === 'run-option') return !/^--(mount|volumes-from)=/.test(power.option);
  if (power.kind === 'compose-setting') return power.key !== 'driver_opts';
  return power.kind !== 'mount' && power.kind !== 'port';
}

/** Sorts the options of `docker run` into mounts, which a task gets in another form, and those that it keeps. */
export function splitRunOptions(args: string[], folder: string): { mounts: Bind[]; others: string[] } {
  const mounts: Bind[] = [];
  const others: string[] = [];
  for (const { name, value } of parseOptions(args)) {
    const isInMemory = name === '--mount' && mountValues(value ?? '', 'type').join() === 'tmpfs';
    if (name === '--mount' && !isInMemory) mounts.push(parseMount(value ?? '', folder));
    else if (name === '-v' || name === '--volume') mounts.push(parseVolume(value ?? '', folder));
    else if (value === undefined) others.push(...(LEFT_OUT.test(name) ? [] : [name]));
    else if (!LEFT_OUT.test(name)) others.push(...(name.startsWith('--') ? [`${name}=${value}`] : [name, value]));
  }
  return { mounts, others };
}
