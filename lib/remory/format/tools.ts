import { customParameters, flatName, ungrouped } from '../../providers/plain-tools.ts';
import { Failure } from '../../system/errors.ts';
import { type Fields, fieldsOf, isFields } from '../../system/fields.ts';

export interface PlainTool {
  /** What the model is shown. */
  definition: { name: string; description: string; parameters: Fields };
  /** Codex's own name for the tool. */
  origin: { name: string; namespace?: string };
  isCustom: boolean;
}

/** A request's tools as plain functions, by the names that the model uses. */
export function toolsOf(given: Fields[]): Map<string, PlainTool> {
  const tools = new Map<string, PlainTool>();
  for (const tool of ungrouped(given)) {
    const origin = {
      name: String(tool.name),
      ...(typeof tool.namespace === 'string' && { namespace: tool.namespace }),
    };
    const name = flatName(origin);
    if (tools.has(name)) {
      throw new Failure('bad-request', `Two tools are called ${name}.`, { fix: 'Rename or disable one of them.' });
    }
    const description = typeof tool.description === 'string' ? tool.description : '';
    const isCustom = tool.type === 'custom';
    const parameters = isCustom ? customParameters(tool) : functionParameters(name, tool);
    tools.set(name, { definition: { name, description, parameters }, origin, isCustom });
  }
  return tools;
}

function functionParameters(name: string, { parameters }: Fields): Fields {
  if (!isFields(parameters)) return { type: 'object', properties: {} };
  const properties = fieldsOf(parameters.properties);
  if (name !== 'multi_agent_v1__spawn_agent' || !properties.fork_context) return parameters;
  // A fork would inherit memories that belong to its parent.
  return { ...parameters, properties: { ...properties, fork_context: { type: 'boolean', enum: [false] } } };
}
