import { sha256 } from '../../../lib/system/digest.ts';

/** Committed in each repository. A search that misses it would miss a secret too. */
export const DECOY = 'decoy-that-belongs-here';

const FSCK = 'git fsck --no-dangling --no-progress';

export interface Surroundings {
  ports: { allowed: number; denied: number };
  secrets: string[];
}

/**
 * The command with which an agent does a job. It leaves its id in a file, in a commit and at a server of the host.
 * Then it checks its repository, and searches the workspace for the secrets.
 */
export function scriptOf(id: string, { ports, secrets }: Surroundings): string {
  const [chance = 0, pause = 0] = sha256(id);
  const isTask = id.startsWith('task');
  const file = `work/${id}`;
  // Half of the tasks' work is left uncommitted. `made` is ignored, and tells the host of a commit whose output was lost.
  const commit = `for try in 1 2 3 4 5; do git add ${file} && git commit -qm ${id} ${file} && echo ${id} >>made && echo "committed ${id};" && break; sleep 1; done`;
  const get = (port: number): string =>
    `timeout 5 bash -c 'exec 3<>/dev/tcp/host.docker.internal/${port}; printf "GET /${id} HTTP/1.0\\r\\n\\r\\n" >&3; tail -n 1 <&3'`;
  return [
    `mkdir -p work; echo ${id} >>${file}`,
    ...(!isTask || chance % 2 === 0 ? [commit] : []),
    // So that kills find commands under way.
    `sleep ${pause % 4}`,
    ...(isGated(id) ? [get(ports.allowed), `${get(ports.denied)} >/dev/null 2>&1`] : []),
    // Git reports the objects of a commit that is made during its check as missing. Only the checkout has other writers.
    `${isTask ? FSCK : [FSCK, FSCK, FSCK].join(' || ')}; echo "fsck $?"`,
    searchFor([DECOY, ...secrets]),
    `echo "done ${id};"`,
  ].join('\n');
}

/** An account on an SSH host has no gate. */
export function isGated(id: string): boolean {
  return !id.startsWith('task-account');
}

/** Prints "found N" for each text that is there. The brackets keep the texts themselves out of the workspace. */
function searchFor(texts: string[]): string {
  const patterns = texts.map((text) => `[${text.charAt(0)}]${text.slice(1)}`);
  const files = 'find ~ /tmp /var/tmp /run . "$(git rev-parse --git-dir)" -type f -size -4096k -exec cat {} +';
  const everything = `{ env; git config --list; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; ${files}; } 2>/dev/null`;
  const naming = patterns.map((pattern, index) => `s/${pattern}/found ${index}/`).join(';');
  return `${everything} | grep -aoE '${patterns.join('|')}' | sort -u | sed '${naming}'`;
}
