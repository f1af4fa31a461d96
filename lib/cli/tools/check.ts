import type { Lack } from '../../../mcp/frame/tool.ts';
import { lacksOfServer } from '../../../mcp/frame/user-servers.ts';
import { userServers } from '../../../mcp/packs/choice.ts';
import { packNames } from '../../../mcp/packs/registry.ts';
import { lacksOf } from '../../../mcp/packs/setup.ts';
import { withoutSecrets } from '../../access/credential-store.ts';
import type { Invocation } from '../../settings/table.ts';
import { printable } from '../../system/printable.ts';
import { jsonText, printAsIs } from '../output.ts';

interface Readiness {
  name: string;
  on: boolean;
  ready: boolean;
  lacks: Lack[];
}

export async function run({ options, operands }: Invocation): Promise<number> {
  const servers = await userServers(options);
  const isNamed = operands.length > 0;
  const others = operands.filter((word) => !servers.some(({ name }) => name === word));
  const on = packNames(options.tools ?? []);
  const packs = packNames(isNamed ? others : ['all']);
  const findings = [
    ...(await Promise.all(
      packs.map(async (name) => readinessOf(name, on.includes(name), await lacksOf(name, options))),
    )),
    ...servers
      .filter(({ name }) => !isNamed || operands.includes(name))
      .map((server) => readinessOf(server.name, true, lacksOfServer(server))),
  ];
  const text = options.json ? jsonText(findings) : printable(report(findings));
  printAsIs(withoutSecrets(text));
  return findings.some((finding) => !finding.ready && (isNamed || finding.on)) ? 1 : 0;
}

function readinessOf(name: string, on: boolean, lacks: Lack[]): Readiness {
  return { name, on, ready: lacks.every(({ isOptional }) => isOptional), lacks };
}

function report(findings: Readiness[]): string {
  const width = Math.max(...findings.map(({ name }) => name.length));
  return findings
    .flatMap(({ name, on, ready, lacks }) => [
      `${name.padEnd(width)}  ${on ? 'on ' : 'off'}  ${ready ? (lacks.length > 0 ? 'partly ready' : 'ready') : 'not ready'}`,
      ...lacks.map(({ problem, fix }) => `  ${problem} ${fix}`),
    ])
    .join('\n');
}
