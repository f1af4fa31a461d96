import { DEFAULT_PORT } from '../../gpu-worker/api.ts';
import type { Engine } from '../engines/engine.ts';
import { DEVCONTAINER_ENGINES, survey } from '../engines/engines.ts';
import { DEFAULT_BASE as NODE_IMAGE } from '../runtimes/managed/image.ts';
import { withProgress } from '../system/dialog.ts';
import { Failure, messageOf } from '../system/errors.ts';
import { type Backend, workerArguments } from './backend.ts';
import { CONFINED, gpuOptions, INSIDE, workerRunOptions } from './container-options.ts';
import { askEngine, containerHandle, type EngineAddress, resourceNames, tryEngine } from './engine-command.ts';
import { lastLine, whyNoNvidia } from './gpu.ts';
import { provideWorkerImage } from './image.ts';
import type { TranscriberOptions } from './settings.ts';
import { openVolume, TOKEN_INSIDE } from './volumes.ts';

export async function containerBackend({ runtime, gpus, baseImage }: TranscriberOptions): Promise<Backend> {
  const engine = await chooseEngine(runtime);
  const at = addressOf(engine);
  return {
    identity: at,
    async whyNoGpu() {
      if (process.platform === 'darwin') return "no container can use a Mac's GPU, though `--runtime local` can";
      if (!baseImage && process.arch !== 'x64') return "whisper.cpp's CUDA image is for x86-64 only";
      const problem = await whyNoNvidia(!baseImage);
      if (problem) return problem;
      // The trial uses a small image that the build needs anyway.
      const options = ['--rm', '--network=none', ...CONFINED, ...gpuOptions(at.runtime, gpus), '--entrypoint=true'];
      const { status, stderr } = await withProgress('Trying the GPU in a container', () =>
        tryEngine(at, ['run', ...options, baseImage ?? NODE_IMAGE]),
      );
      if (status === 0) return undefined;
      return `${at.runtime} cannot pass it in, which takes the NVIDIA Container Toolkit (${lastLine(stderr)})`;
    },
    async prepare(device) {
      const { image, hasOnnxRuntime } = await provideWorkerImage(engine, at, device, baseImage);
      const [usesGpu, onnxRuntime] = [device !== 'cpu', hasOnnxRuntime ? INSIDE.program : undefined];
      const volume = await openVolume(at, image);
      return {
        ...volume,
        async launch(launch) {
          if (await engine.inspect(resourceNames().container)) await containerHandle(at).stop();
          if (at.runtime === 'docker') await provideNetwork(at);
          const limited = workerRunOptions(at.runtime, launch.port, (await engine.info?.())?.memoryBytes);
          const options = [...limited, ...(usesGpu ? gpuOptions(at.runtime, gpus) : [])];
          const where = { data: INSIDE.data, token: TOKEN_INSIDE, host: '0.0.0.0', usesGpu, onnxRuntime };
          await askEngine(at, ['run', ...options, image, ...workerArguments({ ...launch, port: DEFAULT_PORT }, where)]);
          return undefined;
        },
      };
    },
  };
}

export function addressOf({ name, address }: Engine): EngineAddress {
  return { runtime: name === 'podman' ? name : 'docker', address };
}

async function chooseEngine(runtime: TranscriberOptions['runtime']): Promise<Engine> {
  const engines = Object.entries(DEVCONTAINER_ENGINES).flatMap(([name, make]) =>
    runtime && runtime !== name ? [] : [make],
  );
  const { ready, problems } = await survey(
    engines,
    (engine) => engine.inspect(resourceNames().container),
    () => true,
  );
  const engine = ready[0]?.engine;
  const local = 'With ffmpeg on PATH, `transcriber start --runtime local` needs no container.';
  if (!engine) {
    const [cause] = problems;
    throw new Failure('no-runtime', cause ? messageOf(cause) : 'The transcriber needs Docker or Podman.', {
      fix: `${cause?.fix ?? 'Install one of them.'} ${local}`,
      cause,
    });
  }
  if (engine.name === 'docker' && !/^(unix:|tcp:\/\/(localhost|127\.0\.0\.1):)/.test(engine.address)) {
    const message = `Docker is at ${engine.address}, whose loopback ports cannot be reached from here.`;
    throw new Failure('remote-engine', message, {
      fix: `Start the transcriber on that machine, and name it with --transcription-service-url. ${local}`,
    });
  }
  return engine;
}

/** A network of the worker's own, with no address translation to lead out. An internal one could publish no port. */
async function provideNetwork(at: EngineAddress): Promise<void> {
  const { container } = resourceNames();
  if ((await tryEngine(at, ['network', 'inspect', container])).status === 0) return;
  await askEngine(at, ['network', 'create', '--opt=com.docker.network.bridge.enable_ip_masquerade=false', container]);
}
