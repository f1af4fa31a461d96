import { findOnPath, run } from '../system/processes.ts';

// What whisper.cpp's CUDA image is built for.
const OLDEST_DRIVER = 580;
const OLDEST_CAPABILITY = 7.5;

/** Why this machine has no usable NVIDIA GPU, according to the driver. */
export async function whyNoNvidia(isOfficialImage: boolean): Promise<string | undefined> {
  const tool = findOnPath('nvidia-smi');
  if (!tool) return 'nvidia-smi, which comes with the NVIDIA driver, is not on PATH';
  const query = ['--query-gpu=name,driver_version,compute_cap', '--format=csv,noheader'];
  const outcome = await run(tool, query, { cwd: '/' }).catch(() => undefined);
  if (outcome?.status !== 0) {
    return `nvidia-smi failed: ${lastLine(outcome ? outcome.stdout + outcome.stderr : 'no answer')}`;
  }
  if (!isOfficialImage) return undefined;
  const problems = outcome.stdout
    .trim()
    .split('\n')
    .map((line) => {
      const [name, driver = '', capability] = line.split(', ');
      if (parseInt(driver) < OLDEST_DRIVER) return `the NVIDIA driver is ${driver}, and CUDA needs ${OLDEST_DRIVER}`;
      return Number(capability) < OLDEST_CAPABILITY ? `the ${name} is too old for CUDA 13` : undefined;
    });
  return problems.every(Boolean) ? problems[0] : undefined;
}

export function lastLine(output: string): string {
  const lines = output.split('\n').map((line) => line.trim());
  return lines.findLast((line) => line && !/--help|^time=/.test(line))?.replace(/\.$/, '') ?? '';
}
