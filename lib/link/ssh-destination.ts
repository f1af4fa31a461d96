import { Failure } from '../system/errors.ts';
import type { FailureCode } from '../system/failure-codes.ts';
import { quoteCommand } from '../system/quote.ts';

/** A field that is left out comes from the user's SSH config. */
export interface SshDestination {
  /** A name, an address or an alias. */
  host: string;
  user?: string;
  port?: number;
}

/** Our connections forward nothing, and notice a dead link. These options beat the user's config, which decides the rest. */
export const CONNECTION_OPTIONS = [
  'ForkAfterAuthentication=no',
  'ClearAllForwardings=yes',
  'ForwardAgent=no',
  'ForwardX11=no',
  'GSSAPIDelegateCredentials=no',
  'Tunnel=no',
  'RemoteCommand=none',
  // The list cannot be emptied, only replaced.
  'SetEnv=CODEX_DEVPOD=1',
  'ServerAliveInterval=10',
  'ServerAliveCountMax=3',
];

export function sshArguments({ host, user, port }: SshDestination): string[] {
  return [...(user ? ['-l', user] : []), ...(port ? ['-p', String(port)] : []), '--', host];
}

export function hasHostKeyChanged(messages: string): boolean {
  return /IDENTIFICATION HAS CHANGED|REVOKED HOST KEY|disabled to avoid man-in-the-middle/.test(messages);
}

/** `messages` is what `ssh` printed. */
export function explainSshFailure(destination: SshDestination, messages: string): Failure {
  const command = `\`${quoteCommand(['ssh', ...sshArguments(destination).filter((word) => word !== '--')])}\``;
  const failure = (code: FailureCode, problem: string, fix: string): Failure =>
    new Failure(code, `${problem}\n${messages.replaceAll(/\r|^@{20,}\s*/gm, '')}`.trim(), { fix });

  if (hasHostKeyChanged(messages)) {
    const fix = 'Ask its administrator why. If the change is expected, remove the old key with `ssh-keygen -R`.';
    return failure('host-key-changed', `The host key of ${destination.host} is not the one that you trust.`, fix);
  }
  if (messages.includes('Host key verification failed')) {
    const fix = `Run ${command} once in a terminal, and check the fingerprint.`;
    return failure('host-key-unknown', `The host key of ${destination.host} is not known yet.`, fix);
  }
  if (/Permission denied \(|Too many authentication failures/.test(messages)) {
    const fix = 'Check the user name. Without a terminal no password or passphrase can be asked: `ssh-add` your key.';
    return failure('ssh-denied', `${destination.host} did not let you sign in.`, fix);
  }
  if (/command-line.*Bad configuration option/.test(messages)) {
    return failure('old-ssh', 'The `ssh` on PATH is too old.', 'Install OpenSSH 8.7 or later.');
  }
  return failure('ssh-failed', `Cannot connect to ${destination.host}.`, `Check that ${command} works.`);
}
