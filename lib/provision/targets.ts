/** A platform that Codex is released for. */
export interface CodexTarget {
  /** As Codex's packages and GitHub assets name it. */
  triple: string;
  /** As Node and npm name it. */
  platform: string;
  /** What `uname -s` and `uname -m` may say. */
  machine: RegExp;
}

const TARGETS: CodexTarget[] = [
  { triple: 'x86_64-unknown-linux-musl', platform: 'linux-x64', machine: /^Linux-(x86_64|amd64)$/ },
  { triple: 'aarch64-unknown-linux-musl', platform: 'linux-arm64', machine: /^Linux-(aarch64|arm64)$/ },
  { triple: 'x86_64-apple-darwin', platform: 'darwin-x64', machine: /^Darwin-x86_64$/ },
  { triple: 'aarch64-apple-darwin', platform: 'darwin-arm64', machine: /^Darwin-arm64$/ },
];

export const HOST_TARGET = TARGETS.find(({ platform }) => platform === `${process.platform}-${process.arch}`);

export function targetOf(machine: string): CodexTarget | undefined {
  return TARGETS.find((target) => target.machine.test(machine));
}
