import { existsSync } from 'node:fs';
import path from 'node:path';
import { caller } from '../../system/caller.ts';
import { Failure, usageFailure } from '../../system/errors.ts';
import { hostPath } from '../../system/paths.ts';
import { findProgram, run } from '../../system/processes.ts';

const FIND_PACKAGE = 'import importlib.util as u, os; print(os.path.realpath(u.find_spec("remory").origin))';
/** The trainer imports this file, which only a clone of Remory has. */
const OBJECTIVE = 'training/context_compression/qwen38_online_objective.py';

/** Remory's training environment. */
export interface TrainerInstallation {
  python: string;
  /** The clone of Remory that the package was installed from. */
  source: string;
}

/** Only the user may name the Python to run. The training folder's is ignored, as the service chooses that folder. */
export async function findInstallation(given: string | undefined): Promise<TrainerInstallation> {
  if (!given) {
    throw usageFailure(
      "Training needs the Python of Remory's training environment.",
      'Give --train-python FILE, or set train-python in config.toml.',
    );
  }
  // A link is not resolved, since Python finds its virtual environment by the path that it was started with.
  const python = findProgram(given);
  if (!python) {
    throw usageFailure(`--train-python ${given} is not a program.`, 'Name one such as .venv-training/bin/python.');
  }
  const { status, stdout } = await run(python, ['-c', FIND_PACKAGE], pythonOptions());
  const source = hostPath('/', stdout.trim().split('\n').at(-1) ?? '', '../../..');
  if (status !== 0 || !existsSync(path.join(source, OBJECTIVE))) {
    throw new Failure('no-trainer', `${python} does not have Remory's trainer.`, {
      fix: 'In a clone of Remory, run that Python with: -m pip install --no-deps -e .',
    });
  }
  return { python, source };
}

/** Python imports from its working directory first, so that must not be a project. */
export function pythonOptions(more: NodeJS.ProcessEnv = {}): { cwd: string; env: NodeJS.ProcessEnv } {
  const { PYTHONHOME, PYTHONPATH, ...env } = caller().env;
  return { cwd: '/', env: { ...env, ...more } };
}
