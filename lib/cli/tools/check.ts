import type { SetupProblem } from '../../../mcp/frame/tool.ts';
import { serverProblems } from '../../../mcp/frame/user-servers.ts';
import { userServers } from '../../../mcp/packs/choice.ts';
import { packNames } from '../../../mcp/packs/registry.ts';
import { packProblems } from '../../../mcp/packs/setup.ts';
import { withoutSecrets } from '../../access/credential-store.ts';
import { printable } from '../../system/printable.ts';
import type { Invocation } from '../command.ts';
import { jsonText, printAsIs } from '../output.ts';

interface Readiness {
  name: string;
  on: boolean;
  ready: boolean;
  lacks: SetupProblem[];
}

export async function run({ options, operands }: Invocation): Promise<number> {
  const servers = await userServers(options);
  const isNamed = operands.length > 0;
  const others = operands.filter((word) => !servers.some(({ name }) => name === word));
  const on = packNames(options.tools ?? []);
  const packs = packNames(isNamed ? others : ['all']);
  const named = servers.filter(({ name }) => !isNamed || operands.includes(name));
  const states = await Promise.all([
    ...packs.map(async (name) => readinessOf(name, on.includes(name), await packProblems(name, options))),
    ...named.map(async (server) => readinessOf(server.name, true, serverProblems(server))),
  ]);
  const text = options.json ? jsonText(states) : printable(report(states));
  printAsIs(withoutSecrets(text));
  return states.some((state) => !state.ready && (isNamed || state.on)) ? 1 : 0;
}

function readinessOf(name: string, on: boolean, lacks: SetupProblem[]): Readiness {
  return { name, on, ready: lacks.every(({ isOptional }) => isOptional), lacks };
}

function report(states: Readiness[]): string {
  const width = Math.max(...states.map(({ name }) => name.length));
  return states
    .flatMap(({ name, on, ready, lacks }) => [
      `${name.padEnd(width)}  ${on ? 'on ' : 'off'}  ${ready ? (lacks.length > 0 ? 'partly ready' : 'ready') : 'not ready'}`,
      ...lacks.map(({ problem, fix }) => `  ${problem} ${fix}`),
    ])
    .join('\n');
}
