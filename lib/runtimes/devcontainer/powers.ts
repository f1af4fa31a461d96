import path from 'node:path';
import { homeFolder, hostPath, isWithin, realPath, withHome } from '../../system/paths.ts';
import { shown } from '../../system/printable.ts';

// One wording for each power, whether devcontainer.json, `runArgs`, Compose or a Feature asks for it.

/** An engine option that weakens the container's isolation. */
export function option(name: string, value?: string): string {
  return `run with ${shown(value === undefined ? name : `${name}=${value}`)}`;
}

export function capability(name: string): string {
  return option('--cap-add', name.toUpperCase().replace(/^CAP_/, ''));
}

export function securityOption(value: string): string[] {
  return /^no-new-privileges\b/.test(value) ? [] : [option('--security-opt', value.replace(/^(\w+):/, '$1='))];
}

/** `--network`, `--pid` and the like matter when they join the host or another container. */
export function namespace(name: string, mode: string): string[] {
  const isShared = /(^|name=)host\b(?![\w.-])|^(container|ns):|allow_host_loopback|^pasta:/i.test(mode);
  return isShared ? [option(name, mode)] : [];
}

/** Nothing for a path inside the project, unless the project holds the home folder and so the user's logins. */
export function hostPathPowers(
  verb: 'mount' | 'read',
  file: string,
  projectFolder: string,
  base = projectFolder,
): string[] {
  const written = path.isAbsolute(file) ? file : `${base}/${file}`;
  // Some tools drop `link/..` before they follow links, and some after.
  return [...new Set([realPath(written), realPath(hostPath(written))])]
    .filter((real) => !isWithin(projectFolder, real) || isWithin(real, realPath(homeFolder())))
    .map((real) => {
      const isEngine = /\/(docker|podman|containerd)[\w.-]*\.sock$/.test(real);
      return `${verb} ${shown(real)} from the host${isEngine ? ', which gives control of the container engine' : ''}`;
    });
}

/** The value of `--mount` is comma-separated `key=value` fields, quoted as in CSV. */
export function mountFields(mount: string): { key: string; value: string }[] {
  return [...mount.matchAll(/"((?:[^"]|"")*)"|[^,]+/g)].map(([all, quoted]) => {
    const [key = '', ...value] = (quoted?.replaceAll('""', '"') ?? all).split('=');
    return { key: key.trim().toLowerCase(), value: value.join('=') };
  });
}

export function mountPowers(mount: string, projectFolder: string): string[] {
  const fields = mountFields(mount);
  const valuesOf = (...keys: string[]): string[] =>
    fields.filter(({ key }) => keys.includes(key)).map(({ value }) => value);
  const types = valuesOf('type').map((type) => type.toLowerCase());
  // A volume's driver options can bind any host path.
  if (valuesOf('volume-opt').length > 0 || types.some((type) => !['bind', 'volume', 'tmpfs'].includes(type))) {
    return [option('--mount', mount)];
  }
  const sources = valuesOf('source', 'src').filter((source) => types.includes('bind') || isPath(source));
  return sources.flatMap((source) => hostPathPowers('mount', source, projectFolder));
}

/** For the value of `--volume`: `SOURCE:TARGET`, where a source that is no path names a volume. */
export function volumePowers(volume: string, projectFolder: string, base = projectFolder): string[] {
  const [source = '', target] = volume.split(':');
  return target !== undefined && isPath(source) ? hostPathPowers('mount', withHome(source), projectFolder, base) : [];
}

function isPath(source: string): boolean {
  return /^[.~]|\//.test(source);
}
