import { cpSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import path from 'node:path';
import type { Engine } from '../engines/engine.ts';
import { DEFAULT_BASE as NODE_IMAGE, runEngine } from '../runtimes/managed/image.ts';
import { digestOf } from '../system/digest.ts';
import { writeAtomically } from '../system/files.ts';
import { temporaryFolder } from '../system/paths.ts';
import type { Device } from './backend.ts';
import { CONFINED, INSIDE } from './container-options.ts';
import { askEngine, type EngineAddress, resourceNames, tryEngine } from './engine-command.ts';
import { ONNX_VERSION, provideOnnxRuntime } from './onnx-runtime.ts';
import { packageFile, WORKER_BUNDLE } from './record.ts';

const CUDA_IMAGE = 'ghcr.io/ggml-org/whisper.cpp:main-cuda';
const SURVEY = `uname -m; [ ! -x /usr/local/bin/node ] || echo node; [ ! -d ${INSIDE.program}/node_modules ] || echo onnx
! command -v whisper-server >/dev/null || echo whisper.cpp`;

/** Gives the worker's image. Its tag is a digest of what it is made from, so a changed worker gets a new one. */
export async function provideWorkerImage(
  engine: Engine,
  at: EngineAddress,
  device: Device,
  base = device === 'cpu' ? NODE_IMAGE : CUDA_IMAGE,
): Promise<{ image: string; hasOnnxRuntime: boolean }> {
  const files = {
    Dockerfile: readFileSync(packageFile('gpu-worker/Dockerfile'), 'utf8'),
    [WORKER_BUNDLE]: readFileSync(packageFile(WORKER_BUNDLE), 'utf8'),
  };
  const fix = 'Correct the cause, choose another base with --transcription-base-image, or use `--runtime local`.';
  const perform = (args: string[], title: string): Promise<void> => runEngine(engine, args, title, fix);
  if (!(await engine.imageId(base))) await perform(engine.imageCommands.pull(base, undefined), `Pulling ${base}`);
  const family = `${digestOf(device === 'cpu' ? [base] : base, 8)}-`;
  const stem = `${repository()}:${family}${digestOf([files, ONNX_VERSION, await engine.imageId(base)])}`;
  // An image that had to be recompiled for this machine serves every later start.
  const best = `${stem}-${device === 'cpu' ? 'onnx' : 'recompiled'}`;
  if (await engine.imageId(best)) return { image: best, hasOnnxRuntime: device === 'cpu' };

  const options = ['--rm', '--network=none', ...CONFINED, '--entrypoint=sh'];
  const [machine, ...has] = (await askEngine(at, ['run', ...options, base, '-c', SURVEY])).split('\n');
  const platform = `linux/${{ x86_64: 'x64', aarch64: 'arm64' }[machine ?? ''] ?? machine}`;
  const needsOnnx = device === 'cpu' && !has.includes('onnx');
  const onnxRuntime = needsOnnx ? await provideOnnxRuntime(platform, has.includes('whisper.cpp')) : undefined;
  const hasOnnxRuntime = device === 'cpu' && (!needsOnnx || onnxRuntime !== undefined);
  const tag = hasOnnxRuntime || device === 'gpu-recompiled' ? best : stem;
  if (await engine.imageId(tag)) return { image: tag, hasOnnxRuntime };

  const RECOMPILE = device === 'gpu-recompiled' ? 'yes' : '';
  const buildArguments = { BASE: base, NODE_IMAGE: has.includes('node') ? base : NODE_IMAGE, RECOMPILE };
  const folder = mkdtempSync(path.join(temporaryFolder(), 'codex-devpod-image-'));
  try {
    for (const [name, text] of Object.entries(files)) writeAtomically(path.join(folder, name), text);
    if (onnxRuntime)
      cpSync(onnxRuntime, path.join(folder, 'dist/onnx-runtime'), { recursive: true, dereference: true });
    await perform(engine.imageCommands.build({ folder, tag, buildArguments }), "Building the transcriber's image");
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
  const outdated = (await ourImages(at)).filter((image) => image.includes(`:${family}`) && image !== tag);
  if (outdated.length > 0) await tryEngine(at, ['rmi', ...outdated]);
  return { image: tag, hasOnnxRuntime };
}

export async function ourImages(at: EngineAddress): Promise<string[]> {
  const { stdout } = await tryEngine(at, ['images', '--format={{.Repository}}:{{.Tag}}', repository()]);
  return stdout.split('\n').filter((image) => image.startsWith(`${repository()}:`));
}

function repository(): string {
  return `localhost/${resourceNames().container}`;
}
