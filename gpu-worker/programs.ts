import { existsSync, realpathSync } from 'node:fs';
import path from 'node:path';
import { Failure } from '../lib/system/errors.ts';
import { findOnPath } from '../lib/system/processes.ts';

export function requireProgram(name: 'ffmpeg' | 'whisper-cli' | 'whisper-server'): string {
  const program = name === 'whisper-cli' ? findWhisperCli() : findOnPath(name);
  if (program) return program;
  throw new Failure('cannot-start', `${name} is not on PATH.`, { fix: 'Install it, then try again.' });
}

export function findWhisperCpp({ isResident }: { isResident: boolean }): string | undefined {
  return isResident ? findOnPath('whisper-server') : findWhisperCli();
}

/** `whisper-cli` on PATH, or else beside a `whisper-server` that was linked there alone. */
export function findWhisperCli(): string | undefined {
  const server = findOnPath('whisper-server');
  const beside = server && path.join(path.dirname(realpathSync(server)), 'whisper-cli');
  return findOnPath('whisper-cli') ?? (beside && existsSync(beside) ? beside : undefined);
}
