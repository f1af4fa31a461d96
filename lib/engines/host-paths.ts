import { existsSync } from 'node:fs';
import { caller } from '../system/caller.ts';
import { hexDigest } from '../system/digest.ts';
import { ancestors } from '../system/paths.ts';
import type { Bind } from '../workspace/binds.ts';
import type { Labels } from './engine.ts';

// Docker Desktop names a path of this machine as its virtual machine sees it, and VS Code as Windows does.

const DESKTOP_PATH = /^\/host_mnt(\/.*)/s;
const DESKTOP_DRIVE = /^\/(?:run\/desktop\/mnt\/host|host_mnt)\/([a-z])(\/.*|$)/s;
/** The last part is the SHA-256 of the path in the distribution. */
const DESKTOP_WSL_MOUNT = /^\/run\/desktop\/mnt\/host\/wsl\/docker-desktop-bind-mounts\/([^/]+)\/([^/]+)$/;
const WSL_SHARE = /^\\\\wsl(?:\.localhost|\$)\\([^\\]+)(.*)/is;
const WINDOWS_DRIVE = /^([a-z]):([\\/].*)/is;

const PATH_LABELS = ['devcontainer.local_folder', 'devcontainer.config_file', 'com.docker.compose.project.working_dir'];
const PATH_LIST_LABEL = 'com.docker.compose.project.config_files';

/** The labels, with the paths that Windows wrote as this WSL distribution knows them. */
export function withHostPaths(labels: Labels): Labels {
  const mapped = { ...labels };
  for (const name of PATH_LABELS) if (labels[name]) mapped[name] = fromWindows(labels[name]);
  if (labels[PATH_LIST_LABEL]) mapped[PATH_LIST_LABEL] = labels[PATH_LIST_LABEL].split(',').map(fromWindows).join();
  return mapped;
}

/** A bind's source as this machine knows it. Other sources of a virtual machine, such as its sockets, stay as they are. */
export function hostSource(reported: string, labels: Labels): Pick<Bind, 'source' | 'isUnresolved'> {
  const isForeign = [DESKTOP_PATH, DESKTOP_DRIVE, DESKTOP_WSL_MOUNT, WSL_SHARE, WINDOWS_DRIVE].some((form) =>
    form.test(reported),
  );
  if (!isForeign || existsSync(reported)) return { source: reported };
  const source =
    fromWslMount(reported, labels) ??
    fromDrive(DESKTOP_DRIVE, reported) ??
    DESKTOP_PATH.exec(reported)?.[1] ??
    fromWindows(reported);
  return existsSync(source) ? { source } : { source, isUnresolved: true };
}

function fromWindows(file: string): string {
  const [, distribution = '', rest = ''] = WSL_SHARE.exec(file) ?? [];
  if (isThisDistribution(distribution)) return rest.replaceAll('\\', '/') || '/';
  return fromDrive(WINDOWS_DRIVE, file) ?? file;
}

function fromDrive(form: RegExp, file: string): string | undefined {
  const [, drive, rest = ''] = form.exec(file) ?? [];
  return drive && caller().env.WSL_DISTRO_NAME ? `/mnt/${drive.toLowerCase()}${rest.replaceAll('\\', '/')}` : undefined;
}

/** Docker Desktop puts each source in a label. An image can have labels too, so only the digest proves a source. */
function fromWslMount(reported: string, labels: Labels): string | undefined {
  const [, distribution = '', digest] = DESKTOP_WSL_MOUNT.exec(reported) ?? [];
  if (!isThisDistribution(distribution)) return undefined;
  if (digest === 'docker.sock') return '/var/run/docker.sock';
  return Object.values(labels)
    .flatMap((value = '') => ancestors(fromWindows(value)))
    .find((candidate) => hexDigest(candidate) === digest);
}

function isThisDistribution(name: string): boolean {
  return name !== '' && name.toLowerCase() === caller().env.WSL_DISTRO_NAME?.toLowerCase();
}
