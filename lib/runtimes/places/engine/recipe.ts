import { readFileSync, rmSync } from 'node:fs';
import path from 'node:path';
import { version } from '../../../../package.json';
import type { Engine } from '../../../engines/engine.ts';
import { nameWords } from '../../../engines/spec.ts';
import { readRecord, writeRecord } from '../../../store/stored.ts';
import { digestOf, hexDigest } from '../../../system/digest.ts';
import { statsOf } from '../../../system/files.ts';
import type { Approval } from '../../../workspace/approvals.ts';
import { workspaceStateFolder } from '../../../workspace/memory.ts';
import type { OpenOptions } from '../../../workspace/workspace.ts';
import { runCli } from '../../devcontainer/cli.ts';
import { dockerfileOf } from '../../devcontainer/config.ts';
import { currentOrigin } from '../../devcontainer/origin.ts';
import { type Project, projectName } from '../../devcontainer/project.ts';
import { lockfileOption } from '../../devcontainer/start.ts';
import { approveDevcontainerStart } from '../../devcontainer/start-approval.ts';
import { withStartLock } from '../../devcontainer/start-lock.ts';
import { isKeptByTasks } from './run-options.ts';

/** The command with which the Dev Containers CLI would make a project's containers, once it has built their images. */
export interface Recipe {
  /** `docker`, `podman` or `docker-compose`. */
  program: string;
  args: string[];
  /** The host variables that the user has allowed the project. */
  variables: Record<string, string>;
}

interface KeptRecipe extends Omit<Recipe, 'variables'> {
  madeFrom: string;
}

const FORMAT = { version: 1, isWhole: ({ args }: { args?: unknown }): boolean => Array.isArray(args) };

/** Has the user allow what a task's containers would get. `onPower` sees each thing that they ask for. */
export function approveForTasks(
  engine: Engine,
  project: Project,
  options: OpenOptions,
  onPower?: (power: Approval) => void,
): Promise<Record<string, string>> {
  const keeps = (power: Approval): boolean => isKeptByTasks(power) && (onPower?.(power) ?? true);
  return approveDevcontainerStart(engine, project, undefined, options, { keeps });
}

/** The CLI takes longer than all the rest of a task's start, so its command is kept for as long as it would be the same. */
export async function recipeOf(
  engine: Engine,
  project: Project,
  commit: string,
  options: OpenOptions,
): Promise<Recipe> {
  // The project's own container has a wrapper and a log of its own.
  const key = `recipe:${JSON.stringify([project.key, engine.name, engine.address])}`;
  const file = path.join(workspaceStateFolder(key), 'recipe.json');
  const { config } = project;
  const madeFrom = async (): Promise<string> => {
    const base = config.image && (await engine.imageId(config.image));
    // A Dockerfile may copy any file of the project.
    return digestOf([version, config, await currentOrigin(project), base, dockerfileOf(config) && commit]);
  };
  const findKept = async (): Promise<Recipe | undefined> => {
    const kept = readRecord<KeptRecipe>(file, FORMAT);
    if (!kept || kept === 'damaged' || kept.madeFrom !== (await madeFrom())) return undefined;
    return (await engine.imageId(splitRun(kept.args).image)) ? { ...kept, variables: {} } : undefined;
  };
  const make = async (): Promise<Recipe> => {
    const variables = await approveForTasks(engine, project, options);
    const recipe = await record(engine, { ...project, key }, variables);
    // A variable's value may be a secret, and initializeCommand must run for each new container.
    const isLasting = Object.keys(variables).length === 0 && !config.initializeCommand && recipe.args[0] === 'run';
    if (isLasting) writeRecord<KeptRecipe>(file, FORMAT, { ...recipe, madeFrom: await madeFrom() });
    return { ...recipe, variables };
  };
  return (
    (await findKept()) ?? withStartLock({ key, name: projectName(project) }, async () => (await findKept()) ?? make())
  );
}

/** The CLI ends its options with an entry point and then the labels of the image's metadata. */
export function splitRun(args: string[]): { options: string[]; image: string; command: string[] } {
  let at = args.findLastIndex((word, index) => word === '--entrypoint' && args[index + 1] === '/bin/sh') + 2;
  while (args[at] === '-l') at += 2;
  return { options: args.slice(1, at), image: args[at] ?? '', command: args.slice(at + 1) };
}

async function record(
  engine: Engine,
  project: Project,
  variables: Record<string, string>,
): Promise<Omit<Recipe, 'variables'>> {
  const recordTo = path.join(workspaceStateFolder(project.key), 'recorded');
  const name = [...nameWords(projectName(project), 40), 'tasks', hexDigest(project.key, 6)].join('-');
  const call = {
    engine,
    project,
    title: `Preparing the devcontainer of ${projectName(project)}`,
    variables: { ...variables, COMPOSE_PROJECT_NAME: name },
    additions: { recordTo },
  };
  // No container has this label, and no folder of the host is mounted whose owner the user would have to match.
  const args = ['up', lockfileOption(project), '--id-label', `codex-devpod.recipe=${name}`];
  rmSync(recordTo, { force: true });
  try {
    await runCli(call, [...args, '--update-remote-user-uid-default', 'never']).catch((error: unknown) => {
      if (!statsOf(recordTo)) throw error;
    });
    const [wrapper = '', ...words] = readFileSync(recordTo, 'utf8').split('\0').slice(0, -1);
    return { program: path.basename(wrapper), args: words };
  } finally {
    rmSync(recordTo, { force: true });
  }
}
