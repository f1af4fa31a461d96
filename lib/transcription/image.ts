import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import path from 'node:path';
import type { Engine } from '../engines/engine.ts';
import { DEFAULT_BASE as NODE_IMAGE, runEngine } from '../runtimes/managed/image.ts';
import { digestOf } from '../system/digest.ts';
import { writeAtomically } from '../system/files.ts';
import { temporaryFolder } from '../system/paths.ts';
import { CONFINED } from './container-options.ts';
import { type EngineAddress, resourceNames, tryEngine } from './engine-command.ts';
import { packageFile, WORKER_BUNDLE } from './record.ts';

const OFFICIAL = 'ghcr.io/ggml-org/whisper.cpp';

export function officialBase(usesGpu: boolean): string {
  return `${OFFICIAL}:${usesGpu ? 'main-cuda' : process.arch === 'arm64' ? 'main-arm64' : 'main'}`;
}

/** Gives the worker's image. Its tag is a digest of what it is made from, so a changed worker gets a new one. */
export async function provideWorkerImage(engine: Engine, at: EngineAddress, base: string): Promise<string> {
  const files = {
    Dockerfile: readFileSync(packageFile('gpu-worker/Dockerfile'), 'utf8'),
    [WORKER_BUNDLE]: readFileSync(packageFile(WORKER_BUNDLE), 'utf8'),
  };
  const fix = 'Correct the cause, choose another base with --transcription-base-image, or use `--runtime local`.';
  const perform = (args: string[], title: string): Promise<void> => runEngine(engine, args, title, fix);
  if (!(await engine.imageId(base))) await perform(engine.imageCommands.pull(base, undefined), `Pulling ${base}`);
  const family = `${digestOf(base, 8)}-`;
  const tag = `${repository()}:${family}${digestOf([files, await engine.imageId(base)])}`;
  if (await engine.imageId(tag)) return tag;

  const probeOptions = ['--rm', '--network=none', ...CONFINED, '--entrypoint=/usr/local/bin/node'];
  const probe = await tryEngine(at, ['run', ...probeOptions, base, '-v']);
  const buildArguments = { BASE: base, NODE_IMAGE: probe.status === 0 ? base : NODE_IMAGE };
  const folder = mkdtempSync(path.join(temporaryFolder(), 'codex-devpod-image-'));
  try {
    for (const [name, text] of Object.entries(files)) writeAtomically(path.join(folder, name), text);
    await perform(engine.imageCommands.build({ folder, tag, buildArguments }), "Building the transcriber's image");
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
  const outdated = (await ourImages(at)).filter((image) => image.includes(`:${family}`) && image !== tag);
  if (outdated.length > 0) await tryEngine(at, ['rmi', ...outdated]);
  return tag;
}

export async function ourImages(at: EngineAddress): Promise<string[]> {
  const { stdout } = await tryEngine(at, ['images', '--format={{.Repository}}:{{.Tag}}', repository()]);
  return stdout.split('\n').filter((image) => image.startsWith(`${repository()}:`));
}

function repository(): string {
  return `localhost/${resourceNames().container}`;
}
