import { mkdirSync, rmSync } from 'node:fs';
import path from 'node:path';
import { extract } from 'tar';
import { download } from '../http/download.ts';
import { Failure, hasCode } from '../system/errors.ts';
import { cachePath } from '../system/paths.ts';
import { makeDraftFolder } from './cache.ts';
import { EXECUTABLE, packageAround } from './package-layout.ts';
import { type Archive, withArchive } from './releases.ts';
import type { Target } from './targets.ts';
import { megabytes, type Voice } from './voice.ts';

export interface PackageRequest {
  version: string;
  target: Target;
  /** Default: all of them. */
  files?: string[];
}

/** Downloads, verifies and unpacks a package. Its folder lasts only as long as `use` runs. */
export async function withFetchedPackage<Result>(
  { version, target, files }: PackageRequest,
  voice: Voice,
  use: (folder: string) => Result | Promise<Result>,
): Promise<Result> {
  const draft = makeDraftFolder();
  const file = path.join(draft, 'download.tar.gz');
  const folder = path.join(draft, 'package');
  try {
    return await voice.withProgress(`Downloading Codex ${version} for ${target.platform}`, async (progress) => {
      await withArchive(version, target, async (archive) => {
        await download(archive.resource, archive.checksum, file, (bytes, totalBytes) =>
          progress.update(megabytes(bytes) + (totalBytes ? ` of ${megabytes(totalBytes)}` : '')),
        );
        progress.update('unpacking');
        await unpack(file, archive, folder, files);
        if (packageAround(path.join(folder, EXECUTABLE))?.triple !== target.triple) {
          throw new Error(`The archive holds no Codex package for ${target.triple}; the release may be too old.`);
        }
      });
      return use(folder);
    });
  } catch (cause) {
    if (!hasCode(cause, 'ENOSPC', 'EDQUOT')) throw cause;
    throw new Failure('disk-full', `The disk that holds ${cachePath()} is too full to download Codex.`, {
      fix: 'Free 1 GB there, or set XDG_CACHE_HOME to a folder on another disk.',
      cause,
    });
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

async function unpack(file: string, { prefix }: Archive, folder: string, files?: string[]): Promise<void> {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
  const filter = (entry: string): boolean => {
    const name = path.posix.normalize(entry);
    return name.startsWith(prefix) && (files?.includes(name.slice(prefix.length)) ?? true);
  };
  await extract({
    file,
    cwd: folder,
    strip: prefix.split('/').length - 1,
    filter,
    strict: true,
    preserveOwner: false,
    // Not every archive marks its programs as executable.
    onReadEntry: (entry) => (entry.mode = 0o755),
  });
}
