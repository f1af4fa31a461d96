import { note, warn, withProgress } from '../system/dialog.ts';
import type { Progress } from '../system/user.ts';

/** How provisioning speaks to the user. */
export interface Voice {
  isQuiet: boolean;
  note: typeof note;
  warn: typeof warn;
  withProgress: typeof withProgress;
}

export const ALOUD: Voice = { isQuiet: false, note, warn, withProgress };

const ignore = (): void => undefined;

/** For while Codex owns the terminal. */
export const SILENT: Voice = {
  isQuiet: true,
  note: ignore,
  warn: ignore,
  withProgress: <Result>(_title: string, work: (progress: Progress) => Promise<Result>) => work({ update: ignore }),
};

export function megabytes(bytes: number): string {
  return `${Math.ceil(bytes / 1e6)} MB`;
}
