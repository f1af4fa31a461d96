import { DEFAULT_PORT } from '../../gpu-worker/api.ts';
import { memoryLimit } from '../engines/spec.ts';
import { resourceNames } from './engine-command.ts';
import type { TranscriberRuntime } from './settings.ts';

/** The folders of the image, as gpu-worker/Dockerfile makes them. */
export const INSIDE = {
  program: '/opt/transcriber',
  bakedModels: '/opt/transcriber/models',
  models: '/models',
  data: '/data',
};

const PROXIES = ['http', 'https', 'ftp', 'all', 'no'].map((scheme) => `${scheme}_proxy`);

/** The options of every container that we run for transcription. */
export const CONFINED = [
  '--cap-drop=all',
  '--security-opt=no-new-privileges',
  '--read-only',
  '--pids-limit=1024',
  // Both engines would pass in the user's proxies, passwords included.
  ...PROXIES.flatMap((name) => [`--env=${name}=`, `--env=${name.toUpperCase()}=`]),
];

export function gpuOptions(runtime: TranscriberRuntime, gpus = 'all'): string[] {
  if (runtime === 'docker') return [gpus === 'all' ? '--gpus=all' : `--gpus="device=${gpus}"`];
  // Old versions of Podman ignore --gpus without a word. SELinux would close the devices.
  return ['--security-opt=label=disable', ...gpus.split(',').map((gpu) => `--device=nvidia.com/gpu=${gpu}`)];
}

export function workerRunOptions(runtime: TranscriberRuntime, port: number, machineBytes?: number): string[] {
  const { container, models, jobs } = resourceNames();
  return [
    '--detach',
    `--name=${container}`,
    '--restart=on-failure',
    ...CONFINED,
    `--memory=${memoryLimit({}, machineBytes)}`,
    '--tmpfs=/tmp:rw,nosuid,nodev,mode=1777,size=512m',
    `--volume=${models}:${INSIDE.models}:ro`,
    `--volume=${jobs}:${INSIDE.data}`,
    `--publish=127.0.0.1:${port}:${DEFAULT_PORT}`,
    ...(runtime === 'docker' ? [`--network=${container}`, '--log-driver=local'] : []),
  ];
}
