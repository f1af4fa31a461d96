import { shown } from '../system/printable.ts';

/**
 * One thing that a workspace may have of the host once the user has allowed it. These records are stored, so a kind and
 * its fields never change their meaning. A digest stands for the contents that were allowed.
 */
export type Approval =
  | { kind: 'variable'; name: string }
  | { kind: 'mount' | 'read'; path: string }
  | { kind: 'run-option' | 'build-option'; option: string }
  | { kind: 'host-command'; command: unknown }
  | { kind: 'host-script'; file: string; digest: string }
  | { kind: 'compose-setting'; key: string; value: unknown }
  | { kind: 'unchecked-compose'; digest: string }
  | { kind: 'unchecked-image' | 'unchecked-feature'; name: string }
  | { kind: 'unchecked-build' | 'shared-git' }
  // `port`, `key` and `file` are stored printable, and `key` without the secret that it may hold.
  | { kind: 'port'; port: string }
  | { kind: 'git-credential'; key: string; file: string }
  | { kind: 'build-credential'; key: string; context: string };

/** A sentence of an older format that no `Approval` stands for. It is kept, and matches nothing. */
export type StoredApproval = Approval | { kind: 'unknown'; sentence: string };

const UNCHECKED = 'with any privileges that it asks for, which could not be checked';

/** Equal for two records with the same fields, in whatever order. */
export function approvalId(approval: StoredApproval): string {
  const fields: Record<string, unknown> = approval;
  const names = Object.keys(fields).sort();
  return JSON.stringify(names.map((name) => [name, fields[name]]));
}

export function distinctApprovals<Item extends StoredApproval>(approvals: Item[]): Item[] {
  return [...new Map(approvals.map((approval) => [approvalId(approval), approval])).values()];
}

export function isEngineSocket(file: string): boolean {
  return /\/(docker|podman|containerd)[\w.-]*\.sock$/.test(file);
}

/** A line of the list that the user is asked about. It is never stored or compared, so its words may change. */
export function approvalText(approval: Approval): string {
  switch (approval.kind) {
    case 'variable':
      return `read the host variable ${shown(approval.name)}`;
    case 'mount':
    case 'read': {
      const effect = isEngineSocket(approval.path) ? ', which gives control of the container engine' : '';
      return `${approval.kind} ${shown(approval.path)} from the host${effect}`;
    }
    case 'run-option':
      return `run with ${shown(approval.option)}`;
    case 'build-option':
      return `build with ${shown(approval.option)}`;
    case 'host-command':
      return `run on the host: ${shown(approval.command)}`;
    case 'host-script':
      return `run the script ${shown(approval.file)} on the host (contents ${approval.digest})`;
    case 'compose-setting':
      return `use the Compose setting ${approval.key}: ${shown(approval.value)}`;
    case 'unchecked-compose':
      return `start Compose files that could not be checked in full (contents ${approval.digest})`;
    case 'unchecked-image':
      return `run the image ${shown(approval.name)} ${UNCHECKED}`;
    case 'unchecked-feature':
      return `run the Feature ${shown(approval.name)} ${UNCHECKED}`;
    case 'unchecked-build':
      return `run the image that it builds ${UNCHECKED}`;
    case 'shared-git':
      return "use this machine's .git (--git shared), where it can read credentials, destroy history and make git run commands";
    case 'port':
      return `publish the port ${approval.port} on the host`;
    case 'git-credential':
      return `${approval.key} in ${approval.file}`;
    case 'build-credential':
      return `build from ${shown(approval.context)}, whose .git/config has a credential in ${approval.key}`;
  }
}
