import type { ListedTool } from '../../../mcp/frame/tool.ts';
import { packsNamed, toolsIn, userServers } from '../../../mcp/packs/choice.ts';
import { packNames } from '../../../mcp/packs/registry.ts';
import type { Settings } from '../../settings/table.ts';
import { printable } from '../../system/printable.ts';
import type { Invocation } from '../command.ts';
import { jsonText, printAsIs } from '../output.ts';
import { tabulate } from '../table.ts';

interface Listing {
  records: object[];
  rows: string[][];
}

export async function run({ options, operands }: Invocation): Promise<void> {
  const { records, rows } = await (operands.length > 0 ? listTools(packNames(operands)) : listPacks(options));
  const columns = (rows[0] ?? []).map((_, index, all) => (index === all.length - 1 ? { shrinksTo: 20 } : {}));
  const lines = tabulate(rows, columns, process.stdout.columns || Infinity);
  printAsIs(options.json ? jsonText(records) : printable(lines.join('\n')));
}

async function listPacks(options: Settings): Promise<Listing> {
  const on = packNames(options.tools ?? []);
  const packs = await Promise.all(
    packsNamed(['all']).map(async ({ name, describe, catalog }) => {
      return { name, on: on.includes(name), describe, tools: (await catalog()).map((tool) => tool.name) };
    }),
  );
  const servers = (await userServers(options)).map(({ name, source }) => ({ name, on: true, source }));
  return {
    records: [...packs, ...servers],
    rows: [
      ['NAME', 'STATE', 'TOOLS', 'WHAT'],
      ...packs.map(({ name, on, tools, describe }) => [name, on ? 'on' : 'off', String(tools.length), describe]),
      ...servers.map(({ name, source }) => [name, 'on', '', `Your server, from ${source}`]),
    ],
  };
}

async function listTools(names: string[]): Promise<Listing> {
  const records = await toolsIn(names);
  const rows = records.map((tool) => [tool.name, effectOf(tool), tool.description.replaceAll(/\s+/g, ' ')]);
  return { records, rows: [['TOOL', 'EFFECT', 'WHAT'], ...rows] };
}

function effectOf({ annotations }: ListedTool): string {
  return annotations?.readOnlyHint ? 'reads' : annotations?.destructiveHint ? 'destroys' : 'acts';
}
