import { Failure, hasCode } from '../../system/errors.ts';
import { readText } from '../../system/files.ts';
import { startLogFile } from './cli.ts';
import { asList, readComposeSources, servicesOf, treeOf } from './compose-files.ts';
import { composeFiles } from './layout.ts';
import { type Project, projectName } from './project.ts';
import { runOptions } from './run-arguments.ts';

const NAME_TAKEN = /container name .* is already in use/i;
const PORT_TAKEN = /port is already allocated|address already in use/i;

/** Explains a start that failed on a name or port which another checkout's container has. Else undefined. */
export function explainCollision(error: unknown, project: Project): Failure | undefined {
  const log = hasCode(error, 'start-failed') ? (readText(startLogFile(project)) ?? '') : '';
  const isName = NAME_TAKEN.test(log);
  const keys = isName ? fixedNames(project) : PORT_TAKEN.test(log) ? fixedPorts(project) : [];
  if (keys.length === 0) return undefined;
  const problem = `The devcontainer of ${projectName(project)} needs a ${isName ? 'container name' : 'host port'} that is taken.`;
  const list = keys.map((key) => `\n  ${key}`).join('');
  return new Failure('start-collision', `${problem} Only one checkout at a time can have:${list}`, {
    fix: isName
      ? 'Remove that setting, so that each container gets a name of its own.'
      : 'Remove the host port and use -p HOST:CONTAINER or forwardPorts, or stop what has the port.',
    cause: error,
  });
}

function fixedNames(project: Project): string[] {
  return [...serviceValues(project, 'container_name'), ...runArguments(project, '--name')];
}

function fixedPorts(project: Project): string[] {
  const hasHostPort = (port: unknown): boolean => /\d}?:\d/.test(String(port)) || !!treeOf(port).published;
  return [
    ...serviceValues(project, 'ports', hasHostPort),
    ...runArguments(project, '-p', '--publish'),
    ...asList(project.config.appPort).map((port) => `appPort: ${JSON.stringify(port)}`),
  ];
}

function serviceValues(project: Project, key: string, isFixed: (value: unknown) => boolean = () => true): string[] {
  const { documents } = readComposeSources(composeFiles(project));
  return documents
    .flatMap(({ tree }) => servicesOf(tree))
    .flatMap(([name, service]) =>
      asList(service[key])
        .filter(isFixed)
        .map((value) => `services.${name}.${key}: ${JSON.stringify(value)}`),
    );
}

function runArguments({ config }: Project, ...names: string[]): string[] {
  return runOptions(config, ...names).map(({ name, value }) => `runArgs: ${name} ${value}`);
}
