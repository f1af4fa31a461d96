import Mustache, { type TemplateSpans } from 'mustache';
import { Failure, messageOf } from '../system/errors.ts';

export type PromptRenderer = (values: Record<string, string | undefined>) => string;

const NAMING_TAGS = ['name', '&', '#', '^'];

/**
 * Checks a prompt's `{{variables}}` now, so that none is silently empty later. Values are inserted as they are, and
 * never read as templates. `where` names the text for the user.
 */
export function compilePrompt(text: string, knownNames: readonly string[], where: string): PromptRenderer {
  const template = text.replace(/^\uFEFF/, '').replaceAll(/\r\n?/g, '\n');
  // Mustache makes a token of each character, which is slow for a long text.
  if (!template.includes('{{')) return () => template;
  // Mustache's shared writer would keep every template that it has seen.
  const writer = new Mustache.Writer();
  const refuse = (problem: string): Failure =>
    new Failure('bad-template', `${where} ${problem}.`, {
      fix: `Use these: ${knownNames.join(', ')}. For literal braces, first choose other marks with {{=<% %>=}}.`,
    });
  const check = (spans: TemplateSpans): void => {
    for (const [tag, name, start, , children] of spans) {
      if (tag === '>' || (NAMING_TAGS.includes(tag) && !knownNames.includes(name)))
        throw refuse(`has an unknown variable, {{${name}}}, on line ${template.slice(0, start).split('\n').length}`);
      if (Array.isArray(children)) check(children);
    }
  };
  try {
    check(writer.parse(template) as TemplateSpans);
  } catch (error) {
    throw error instanceof Failure ? error : refuse(`is not a valid template: ${messageOf(error)}`);
  }
  return (values) => {
    // One flat scope: a dot is part of a name, and a section only asks whether its variable is empty.
    const scope = new Mustache.Context({});
    scope.lookup = (name) => values[name] ?? '';
    scope.push = () => scope;
    return writer.render(template, scope, undefined, { escape: String });
  };
}
