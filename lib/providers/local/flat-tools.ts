import { type Fields, objectsOf, parseObject } from '../../system/fields.ts';
import { isCall } from '../items.ts';
import { customParameters, flatName, ungrouped } from '../plain-tools.ts';

/**
 * Codex puts MCP tools and sub-agents in namespaces, and offers `apply_patch` as free text. Ollama and llama.cpp drop
 * both without a word. So the server gets plain functions, and its calls are turned back.
 */
export function flattenTools(request: Fields): { request: Fields; restore(item: Fields): Fields } {
  const tools = ungrouped(objectsOf(request.tools));
  const byFlatName = new Map<unknown, Fields>(tools.map((tool) => [flatName(tool), tool]));
  return {
    request: { ...request, tools: tools.map(asFunction), input: objectsOf(request.input).map(asFunctionItem) },
    restore(item) {
      const tool = byFlatName.get(item.name);
      if (!tool) return item;
      const { arguments: json, ...call }: Fields = { ...item, name: tool.name, namespace: tool.namespace };
      return tool.type === 'custom'
        ? { ...call, type: 'custom_tool_call', input: inputIn(String(json)) }
        : { ...call, arguments: json };
    },
  };
}

function asFunction(tool: Fields): Fields {
  const { namespace, format, ...plain } = tool;
  const parameters = tool.type === 'custom' ? customParameters(tool) : tool.parameters;
  return { ...plain, type: 'function', name: flatName(tool), parameters };
}

function asFunctionItem({ namespace, input, ...item }: Fields): Fields {
  if (item.type === 'custom_tool_call_output') return { ...item, type: 'function_call_output' };
  if (!isCall(item)) return item;
  const name = flatName({ namespace, name: item.name });
  return { ...item, type: 'function_call', name, arguments: item.arguments ?? JSON.stringify({ input }) };
}

/** Arguments of another form are passed on as they are, so that the tool tells the model what is wrong with them. */
function inputIn(json: string): string {
  const input = parseObject(json)?.input;
  return typeof input === 'string' ? input : json;
}
