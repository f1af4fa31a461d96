import { fromJSONSchema, type ZodType } from 'zod';
import { type Fields, fieldsOf, isFields, objectsOf } from '../../system/fields.ts';
import { OutputFault, type WrittenCall } from './call-blocks.ts';
import { MAX_DEPTH, parseJson } from './json.ts';
import type { PlainTool } from './tools.ts';

const PYTHON_WORDS = new Map(Object.entries({ True: 'true', False: 'false', None: 'null' }));
const SHOWN_ISSUES = 5;

/** The Responses item of a call, once its arguments fit the tool's schema. */
export function itemOf(call: WrittenCall, tools: Map<string, PlainTool>): Fields {
  const tool = tools.get(call.name);
  if (!tool)
    throw new OutputFault(`There is no tool ${call.name}. The tools are: ${[...tools.keys()].join(', ') || 'none'}.`);
  const { parameters } = tool.definition;
  const json = 'json' in call ? call.json : typedJson(call.texts, parameters);
  const values = parseJson(json);
  if (!isFields(values)) {
    throw new OutputFault(`The arguments of ${call.name} are not a JSON object of at most ${MAX_DEPTH} levels.`);
  }
  const issues = issuesOf(values, parameters);
  if (issues) throw new OutputFault(`The arguments of ${call.name} do not fit its schema: ${issues}.`);
  if (tool.isCustom) return { type: 'custom_tool_call', ...tool.origin, input: values.input };
  return { type: 'function_call', ...tool.origin, arguments: json };
}

function typedJson(texts: Map<string, string>, schema: Fields): string {
  const properties = fieldsOf(schema.properties);
  const absent = Object.keys(properties).filter((key) => !texts.has(key));
  const members = [...texts].map(([key, text]) => {
    const opens = (other: string): boolean =>
      text.includes(`\n<parameter=${other}>\n`) || text.includes(`<arg_key>${other}</arg_key>`);
    if (absent.some(opens)) throw new OutputFault(`The argument ${key} is not closed before the next one.`);
    const types = typesOf(properties[key] ?? schema.additionalProperties, schema, new Set());
    const literal = (!types.includes('string') && PYTHON_WORDS.get(text.trim())) || text.trim();
    const value = parseJson(literal);
    const fits = types.length === 0 ? typeof value !== 'string' : types.includes(typeOf(value));
    const isText = value === undefined || (types.includes('string') && typeof value === 'string') || !fits;
    return `${JSON.stringify(key)}:${isText ? JSON.stringify(text) : literal}`;
  });
  return `{${members.join(',')}}`;
}

/** The JSON types that a schema allows, or none if it does not say. */
function typesOf(schema: unknown, root: Fields, seen: Set<unknown>): string[] {
  if (!isFields(schema) || seen.has(schema)) return [];
  seen.add(schema);
  const { type, $ref: reference, anyOf, oneOf, allOf } = schema;
  if (type) return [type].flat().map((name) => (name === 'integer' ? 'number' : (name as string)));
  if (Array.isArray(schema.enum)) return schema.enum.map(typeOf);
  if ('const' in schema) return [typeOf(schema.const)];
  const steps = typeof reference === 'string' ? reference.split('/').slice(1) : [];
  const target = steps.reduce<unknown>((parent, step) => fieldsOf(parent)[step], root);
  const choices = [...[anyOf, oneOf, allOf].flatMap(objectsOf), reference && target];
  return choices.flatMap((choice) => typesOf(choice, root, seen));
}

function typeOf(value: unknown): string {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : typeof value;
}

/** How the values break the schema. Empty if they fit. */
export function issuesOf(values: unknown, schema: Fields): string {
  let validator: ZodType;
  try {
    validator = fromJSONSchema(schema);
  } catch {
    // A schema beyond the library, such as one with if and then, is left for the tool to enforce.
    return '';
  }
  // JSON allows integers that JavaScript cannot hold, and they are passed on as written.
  const issues = validator.safeParse(values).error?.issues.filter((issue) => Reflect.get(issue, 'origin') !== 'int');
  const lines = (issues ?? []).map(({ path, message }) =>
    path.length > 0 ? `${path.join('.')}: ${message}` : message,
  );
  return lines.slice(0, SHOWN_ISSUES).join('; ');
}
