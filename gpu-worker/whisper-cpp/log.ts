/** The GPU that the engine's log names. `no GPU found` proves nothing: the voice detector says so on any machine. */
export function gpuIn(log: string): string | undefined {
  const backend = /whisper_backend_init_gpu: using (\S+) backend/.exec(log)?.[1];
  if (!backend || log.includes(`failed to initialize ${backend} backend`)) return undefined;
  const product = new RegExp(`Device ${/\d*$/.exec(backend)?.[0]}: ([^,\n]+), compute capability`).exec(log)?.[1];
  return product ? `${backend} (${product})` : backend;
}

/** The progress from 0 to 1, if this line of the log gives it. */
export function progressIn(line: string): number | undefined {
  const percent = /progress = +(\d+)%/.exec(line)?.[1];
  return percent ? Math.min(Number(percent) / 100, 1) : undefined;
}
