import { type Fields, fieldsOf, objectsOf } from '../system/fields.ts';

/** A request's tools, each with its `namespace`. Those that OpenAI runs, such as web search, are left out. */
export function ungrouped(tools: Fields[]): Fields[] {
  return tools
    .flatMap((tool): Fields[] =>
      tool.type === 'namespace' ? objectsOf(tool.tools).map((each) => ({ ...each, namespace: tool.name })) : [tool],
    )
    .filter(({ type }) => type === 'function' || type === 'custom');
}

/** What a model that knows no namespaces calls a tool. */
export function flatName({ namespace, name }: Fields): string {
  return namespace ? `${String(namespace)}__${String(name)}` : String(name);
}

/** The schema that offers a free-text tool as a function. */
export function customParameters({ format }: Fields): Fields {
  const { definition } = fieldsOf(format);
  const grammar = typeof definition === 'string' && { description: `Raw text in this grammar:\n${definition}` };
  const properties = { input: { type: 'string', ...grammar } };
  return { type: 'object', properties, required: ['input'], additionalProperties: false };
}
