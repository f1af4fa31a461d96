import { existsSync, statSync } from 'node:fs';
import path from 'node:path';
import { withLock } from '../store/lock.ts';
import { warn } from '../system/dialog.ts';
import { digestOf } from '../system/digest.ts';
import { Failure, hasCode } from '../system/errors.ts';
import { listFolder } from '../system/files.ts';
import { cachePath } from '../system/paths.ts';
import type { ArchiveContents } from './archive.ts';
import { type Bundle, cachedBundle, freshBundle } from './bundle.ts';
import { bundleFolder } from './cache.ts';
import type { HostCodex } from './host-codex.ts';
import { EXECUTABLE, WORKSPACE_FILES } from './package-layout.ts';
import { isVersion } from './policy.ts';
import { type CodexTarget, HOST_TARGET } from './targets.ts';

/** The bundle of a version for a target: from the host's own package, else the cache, else a download. */
export async function bundleFor(host: HostCodex, version: string, target: CodexTarget): Promise<Bundle> {
  const isHostVersion = version === host.version;
  const own = hostContents(host, version, target);
  if (own) return hostBundle(own);
  try {
    return cachedBundle(releaseName(version, target)) ?? (await downloadBundle(version, target));
  } catch (error) {
    const mayFit = isHostVersion && host.isNative && target === HOST_TARGET;
    if (!mayFit || !hasCode(error, 'codex-unavailable')) throw error;
    // A bare executable comes without rg and bwrap, and may need the host's libraries. The probe will tell.
    warn(`Codex ${version} cannot be downloaded, so the host's executable is sent alone.`);
    return hostBundle([[EXECUTABLE, host.executable]]);
  }
}

/** The files of the host's own package, if that is this version for this target. */
export function hostContents(host: HostCodex, version: string, target: CodexTarget): ArchiveContents | undefined {
  const fits = version === host.version && host.package?.triple === target.triple;
  return fits && host.package ? contentsOf(host.package.folder) : undefined;
}

/** The versions that need no download. */
export function versionsAtHand(host: HostCodex, target: CodexTarget): string[] {
  const suffix = releaseName('', target);
  const downloaded = listFolder(bundleFolder())
    .filter((folder) => folder.endsWith(suffix))
    .map((folder) => path.basename(folder, suffix));
  return [...downloaded.filter(isVersion), ...(host.package?.triple === target.triple ? [host.version] : [])];
}

function releaseName(version: string, { triple }: CodexTarget): string {
  return `${version}-${triple}`;
}

function contentsOf(folder: string): ArchiveContents {
  const contents: ArchiveContents = WORKSPACE_FILES.map((name) => [name, path.join(folder, name)]);
  return contents.filter(([, file]) => existsSync(file));
}

async function hostBundle(contents: ArchiveContents): Promise<Bundle> {
  const identity = contents.map(([, file]) => {
    const { ino, size, mtimeMs, ctimeMs } = statSync(file);
    return [file, ino, size, mtimeMs, ctimeMs];
  });
  const name = `host-${digestOf(identity)}`;
  return cachedBundle(name) ?? freshBundle(name, contents);
}

async function downloadBundle(version: string, target: CodexTarget): Promise<Bundle> {
  const { withFetchedPackage } = await import('./fetch-package.ts');
  const name = releaseName(version, target);
  const keep = async (folder: string): Promise<Bundle> => {
    const bundle = await freshBundle(name, contentsOf(folder));
    // Reading a fresh bundle to its end puts it in the cache.
    for await (const member of bundle.read()) void member;
    const kept = cachedBundle(name);
    if (kept) return kept;
    throw new Failure('unwritable-file', `Cannot keep Codex ${version} in ${bundleFolder()}.`, {
      fix: 'Check that you may write there and that the disk has 1 GB free.',
    });
  };
  return withLock(
    cachePath('locks', name),
    async () => cachedBundle(name) ?? withFetchedPackage({ version, target, files: WORKSPACE_FILES }, keep),
    { activity: `downloading Codex ${version}` },
  );
}
