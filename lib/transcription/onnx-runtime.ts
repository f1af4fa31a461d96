import { mkdirSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs';
import path from 'node:path';
import { extract } from 'tar';
import { downloadResumably } from '../http/download.ts';
import { readNpmSettings } from '../provision/npm-settings.ts';
import { warn, withProgress } from '../system/dialog.ts';
import { digestOf, digestOfFile } from '../system/digest.ts';
import { Failure, hasCode } from '../system/errors.ts';
import { readText, writeAtomically } from '../system/files.ts';
import { modelFolder } from './model-files.ts';

export const ONNX_VERSION = '1.31.1';
/** The SHA-512 of each package's archive. The other packages that they name serve only their install script. */
const PACKAGES = {
  'onnxruntime-common':
    '17e9e760d890b66349f7957a47f8ac049aa2569740342aec30483539a17e0646e5dc602dcd62d1ecd835ecb77442d62d609ca8b4e1cf2733909f563a3cb663a6',
  'onnxruntime-node':
    '8a39d28216c31d559a4369c33e655c70f9421c8f241f5331d5a2786bfab344fd7a6c1715b3813712a6502990a48569dba8dd6db905b16a08a616d0e96cf61843',
};
/** It tells a damaged copy, which is fetched again. */
const DIGEST_FILE = 'digest';
const PLATFORMS = ['linux/x64', 'linux/arm64', 'darwin/arm64'];

/**
 * Gives the folder whose `node_modules` has ONNX Runtime for a platform such as `linux/x64`, and fetches it on first use.
 * If it cannot be had and whisper.cpp is there to take its place, it gives none.
 */
export async function provideOnnxRuntime(platform: string, hasWhisperCpp: boolean): Promise<string | undefined> {
  const folder = path.join(modelFolder(), `onnxruntime-${ONNX_VERSION}-${platform.replace('/', '-')}`);
  try {
    if (!PLATFORMS.includes(platform))
      throw new Failure('unsupported', `ONNX Runtime has no build for ${platform}.`, {
        fix: "Install whisper.cpp's whisper-cli, and use --runtime local.",
      });
    if (!(await isWhole(folder))) await fetchInto(folder, platform);
    return folder;
  } catch (error) {
    if (!hasWhisperCpp || !(error instanceof Failure) || hasCode(error, 'wrong-checksum')) throw error;
    warn(`${error.message}\nUntil the next start, the transcriber uses whisper.cpp, which is slower.`);
    return undefined;
  }
}

async function fetchInto(folder: string, platform: string): Promise<void> {
  const npm = await readNpmSettings();
  const draft = `${folder}.part`;
  for (const [name, hex] of Object.entries(PACKAGES)) {
    const [archive, cwd] = [path.join(draft, `${name}.tgz`), path.join(draft, 'node_modules', name)];
    const resource = npm.resource(`${npm.defaultRegistry}${name}/-/${name}-${ONNX_VERSION}.tgz`);
    await withProgress(`Downloading ${name} ${ONNX_VERSION}`, (progress) =>
      downloadResumably(resource, { algorithm: 'sha512', hex }, archive, progress),
    );
    mkdirSync(cwd, { recursive: true });
    const filter = (entry: string): boolean => !entry.startsWith('package/bin/') || entry.includes(`/${platform}/`);
    await extract({ file: archive, cwd, strip: 1, filter, strict: true, preserveOwner: false });
    rmSync(archive);
  }
  writeAtomically(path.join(draft, DIGEST_FILE), await digestOfPackages(draft));
  rmSync(folder, { recursive: true, force: true });
  renameSync(draft, folder);
}

async function isWhole(folder: string): Promise<boolean> {
  const recorded = readText(path.join(folder, DIGEST_FILE));
  return recorded !== undefined && recorded === (await digestOfPackages(folder).catch(() => ''));
}

async function digestOfPackages(folder: string): Promise<string> {
  const packages = path.join(folder, 'node_modules');
  const names = readdirSync(packages, { recursive: true, encoding: 'utf8' }).sort();
  const digests: string[] = [];
  for (const file of names.map((name) => path.join(packages, name)))
    if (statSync(file).isFile()) digests.push(await digestOfFile(file));
  return digestOf([names, digests]);
}
