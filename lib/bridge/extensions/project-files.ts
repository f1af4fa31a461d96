import script from '../../../remote-scripts/project-settings.sh';

export const FILE_LIMIT_BYTES = 32 * 1024;
/** The start script's reports must fit in 64 KiB together. */
const OUTPUT_LIMIT_BYTES = 48 * 1024;

/** Part of the start script, so that the files cost no round trip. */
export const PROJECT_REPORT = {
  text: `report project "$(set -- ${FILE_LIMIT_BYTES + 1} ${OUTPUT_LIMIT_BYTES + 1} && eval "$project_script" 2>/dev/null </dev/null)"`,
  variables: { project_script: script },
};

export interface ProjectFile {
  /** Relative to the workspace's directory. */
  name: string;
  /** Empty for all but a `config.toml`. A file that is too large is cut a byte past the limit. */
  text: string;
}

/** The files in the project's `.codex` folders, outermost first. The workspace reads them, so links stay there. */
export function projectFilesIn(report: string): ProjectFile[] {
  if (Buffer.byteLength(report) > OUTPUT_LIMIT_BYTES) throw new Error('it is too large.');
  const parts = report.replaceAll('\u0003', '\n').replaceAll('\u0004', '\r').split('\u0002');
  return parts.slice(1).flatMap((text, index) => (index % 2 === 0 ? [{ name: parts[index] ?? '', text }] : []));
}
