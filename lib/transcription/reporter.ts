import { note, warn, withProgress } from '../system/dialog.ts';

export interface Reporter {
  note: typeof note;
  warn: typeof warn;
  withProgress: typeof withProgress;
}

const SILENT: Reporter = {
  note: () => undefined,
  warn: () => undefined,
  withProgress: (_title, work) => work({ update: () => undefined }),
};

/** A tool's call must print nothing: the TUI may have the terminal. */
export function reporterFor(isQuiet: boolean): Reporter {
  return isQuiet ? SILENT : { note, warn, withProgress };
}
