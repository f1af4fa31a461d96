import fc from 'fast-check';
import { expect, it } from 'vitest';
import { compilePrompt } from '../../lib/runs/template.ts';

const compile = (text) => compilePrompt(text, ['name', 'created_by.name'], 'The prompt');

it('inserts any value as it is', () => {
  const render = compile('\uFEFF{{ name }}\r\n{{#created_by.name}}by {{created_by.name}}{{/created_by.name}}');
  const values = fc.oneof(fc.string({ unit: 'binary', minLength: 1 }), fc.constantFrom('{{name}}', '<a&b>', '$&'));
  fc.assert(
    fc.property(values, (value) => {
      expect(render({ name: value })).toBe(`${value}\n`);
      expect(render({ 'created_by.name': value })).toBe(`\nby ${value}`);
    }),
    { seed: 1 },
  );
});

it.each([
  ['one\n{{nmae}}', 'The prompt has an unknown variable, {{nmae}}, on line 2.'],
  ['{{#name}}{{{constructor}}}{{/name}}', '{{constructor}}'],
  ['{{> name}}', 'unknown variable'],
  ['{{name', 'not a valid template'],
])('refuses %j at load', (text, message) => expect(() => compile(text)).toThrow(message));
