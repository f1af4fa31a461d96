import { readFileSync } from 'node:fs';
import { format, resolveConfig } from 'prettier';
import { expect, it } from 'vitest';
import { z } from 'zod';
import { Cleanup } from '../../lib/system/cleanup.ts';
import { PACKS } from '../../mcp/packs/registry.ts';
import { ROOT } from '../support/host.ts';

const REFERENCE = '## Reference\n';
const EFFECTS = { reads: 'Read-only.', changes: '', sends: 'Sends.', destroys: 'Destructive.' };

async function expectCurrent(name, text) {
  const filepath = `${ROOT}/${name}`;
  const formatted = await format(text, { ...(await resolveConfig(filepath)), filepath });
  await expect(formatted, 'Run: npx vitest run tests/mcp/catalog --update').toMatchFileSnapshot(filepath);
}

function listed({ name, description, input, effect, isUntrusted }) {
  const { $schema, ...inputSchema } = z.toJSONSchema(input, { io: 'input' });
  const annotations = { readOnlyHint: effect === 'reads', destructiveHint: effect === 'destroys' };
  const openWorldHint = effect === 'sends' || Boolean(isUntrusted);
  return { name, description, inputSchema, annotations: { ...annotations, openWorldHint } };
}

function describeParameter([name, schema], required) {
  const choices = schema.enum?.map((value) => `\`${value}\``).join(', ');
  const type = choices ?? schema.type ?? schema.anyOf?.map((option) => option.type).join(' or ') ?? 'any';
  const unset = 'default' in schema ? `, default \`${JSON.stringify(schema.default)}\`` : '';
  return `- \`${name}\` (${type}${required.includes(name) ? ', required' : unset}) ${schema.description ?? ''}`;
}

function describeTool(tool, { isPreapproved }) {
  const { properties, required = [] } = listed(tool).inputSchema;
  const asks = !isPreapproved && ['sends', 'destroys'].includes(tool.effect) ? 'Needs approval.' : '';
  const parameters = Object.entries(properties).map((entry) => describeParameter(entry, required));
  return `### \`${tool.name}\`\n\n${`${EFFECTS[tool.effect]} ${asks} ${tool.description}`.trim()}\n\n${parameters.join('\n')}\n`;
}

it.each(Object.keys(PACKS))('keeps the catalog and the reference of pack %s in step with its tools', async (name) => {
  const tools = (await PACKS[name].load()).makeTools({ cleanup: new Cleanup() }, []);
  await expectCurrent(`mcp/packs/${name}/catalog.json`, JSON.stringify(tools.map(listed)));
  const [prose] = readFileSync(`${ROOT}/docs/tools/${name}.md`, 'utf8').split(REFERENCE);
  const sections = tools.map((tool) => describeTool(tool, PACKS[name]));
  await expectCurrent(`docs/tools/${name}.md`, [prose + '\n' + REFERENCE, ...sections].join('\n'));
});
