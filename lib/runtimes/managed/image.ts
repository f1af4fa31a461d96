import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { createInterface } from 'node:readline';
import installPackages from '../../../images/install-packages.sh';
import startDesktop from '../../../images/start-desktop.sh';
import type { Engine } from '../../engines/engine.ts';
import type { ContainerSettings } from '../../settings/table.ts';
import { withLock } from '../../store/lock.ts';
import { withProgress } from '../../system/dialog.ts';
import { digestOf } from '../../system/digest.ts';
import { Failure } from '../../system/errors.ts';
import { statePath, temporaryFolder } from '../../system/paths.ts';
import { findOnPath, finish, start } from '../../system/processes.ts';
import { imageOf, type Variant, variantOf } from './image-names.ts';
import { cpusAndMemory } from './settings.ts';

export const DEFAULT_BASE = 'docker.io/library/node:24-bookworm-slim';
/** If an image has this program, it runs each time that the container starts. */
export const START_HOOK = '/usr/local/bin/codex-devpod-start';

const LIMIT_MS = 2 * 60 * 60_000;
const LINES_SHOWN = 15;

// The home is the only place, besides the project, where tools can be installed.
const dockerfile = (variant: Variant): string => `ARG BASE
FROM \${BASE}
USER root
COPY install-packages.sh /usr/local/share/codex-devpod/
RUN sh /usr/local/share/codex-devpod/install-packages.sh ${variant}
ENV LANG=C.UTF-8 SHELL=/bin/bash NPM_CONFIG_PREFIX=/home/codex/.local PATH=/home/codex/.local/bin:$PATH
${variant === 'desktop' ? DESKTOP_LINES : ''}`;

const DESKTOP_LINES = `COPY start-desktop.sh ${START_HOOK}
RUN chmod 755 ${START_HOOK}
ENV DISPLAY=:99 XVFB_SCREEN=1920x1080x24 PULSE_SERVER=unix:/tmp/pulse/native
`;

/** Builds one of our images. If the build fails, an image that had the tag keeps it. */
export async function buildImage(
  engine: Engine,
  variant: Variant,
  tag: string,
  settings: ContainerSettings,
): Promise<void> {
  const folder = mkdtempSync(path.join(temporaryFolder(), 'codex-devpod-image-'));
  try {
    const files = {
      Dockerfile: dockerfile(variant),
      'install-packages.sh': installPackages,
      'start-desktop.sh': startDesktop,
    };
    for (const [name, text] of Object.entries(files)) writeFileSync(path.join(folder, name), text);
    const buildArguments = { BASE: settings['base-image'] ?? DEFAULT_BASE };
    const spec = { folder, tag, buildArguments, platform: settings.platform, ...cpusAndMemory(settings) };
    const fix = 'Correct the cause, or choose another base with --base-image. An image that had the tag is unchanged.';
    await runEngine(engine, engine.imageCommands.build(spec), `Building ${tag}`, fix);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

export function pushImage(engine: Engine, tag: string): Promise<void> {
  const fix = 'The image is built. Check the tag, and that you are logged in to its registry.';
  return runEngine(engine, engine.imageCommands.push(tag), `Pushing ${tag}`, fix);
}

/** The id of the image that these settings name, which is built or pulled if it is missing. */
export async function provideImage(engine: Engine, settings: ContainerSettings): Promise<string> {
  const [image, variant] = [imageOf(settings), variantOf(settings)];
  const fix = 'Check the name given to --image, and that you are logged in to its registry.';
  const obtain = async (): Promise<string> => {
    const madeMeanwhile = await engine.imageId(image);
    if (madeMeanwhile) return madeMeanwhile;
    if (variant) await buildImage(engine, variant, image, settings);
    else await runEngine(engine, engine.imageCommands.pull(image, settings.platform), `Pulling ${image}`, fix);
    const id = await engine.imageId(image);
    if (id) return id;
    throw new Failure('image-failed', `The engine does not have ${image}, although it reported no error.`, {
      fix: 'Choose a builder that keeps its images in the engine, such as with `docker buildx use default`.',
    });
  };
  const lock = statePath('images', digestOf([engine.name, image]));
  return (await engine.imageId(image)) ?? withLock(lock, obtain, { activity: `getting ${image}`, timeoutMs: LIMIT_MS });
}

/** Runs one of the engine's slow commands, and shows its progress. */
export async function runEngine({ name }: Engine, args: string[], title: string, fix: string): Promise<void> {
  let lastLines: string[] = [];
  const { status } = await withProgress(title, (progress) => {
    const running = start(findOnPath(name) ?? name, args);
    running.stdin.end();
    for (const input of [running.stdout, running.stderr]) {
      createInterface({ input }).on('line', (line) => {
        if (!line.trim()) return;
        lastLines = [...lastLines.slice(1 - LINES_SHOWN), `\n  ${line}`];
        progress.update(line);
      });
    }
    return finish(running, title, LIMIT_MS);
  });
  if (status !== 0) throw new Failure('image-failed', `${title} failed:${lastLines.join('')}`, { fix });
}
