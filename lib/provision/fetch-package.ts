import { mkdirSync } from 'node:fs';
import path from 'node:path';
import { extract } from 'tar';
import { downloadVerified } from '../http/download.ts';
import { withProgress } from '../system/dialog.ts';
import { Failure, hasCode } from '../system/errors.ts';
import { cachePath } from '../system/paths.ts';
import { makeDraftFolder, removePath } from './cache.ts';
import { EXECUTABLE, packageAround } from './package-layout.ts';
import { type Archive, askPublishers } from './releases.ts';
import type { CodexTarget } from './targets.ts';

export interface PackageRequest {
  version: string;
  target: CodexTarget;
  /** The files to unpack. Default: all. */
  files?: string[];
}

/** Downloads, verifies and unpacks a package. Its folder lasts only as long as `use` runs. */
export async function withFetchedPackage<Result>(
  { version, target, files }: PackageRequest,
  use: (folder: string) => Result | Promise<Result>,
): Promise<Result> {
  const draft = makeDraftFolder();
  const file = path.join(draft, 'download.tar.gz');
  const folder = path.join(draft, 'package');
  try {
    return await withProgress(`Downloading Codex ${version} for ${target.platform}`, async (progress) => {
      await askPublishers(`download Codex ${version} for ${target.platform}`, async (publisher) => {
        const archive = await publisher.archive(version, target);
        await downloadVerified(archive.resource, archive.checksum, file, progress);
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
    removePath(draft);
  }
}

async function unpack(file: string, { prefix }: Archive, folder: string, files?: string[]): Promise<void> {
  removePath(folder);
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
