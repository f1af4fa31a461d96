import { expect, it } from 'vitest';
import { readFixture } from '../../lib/providers/fixture/format.ts';
import { makeHost } from '../support/host.ts';

const read = (text) => readFixture(makeHost().write({ 'turn.json': text }));

it('reads a fixture with a BOM, CRLF, comments and trailing commas', () => {
  const fixture = read('\uFEFF// Mine\r\n{"version": 1,\r\n"steps": [{"say": "http://caf\u00e9",},],}');
  expect(fixture.steps).toEqual([{ say: 'http://caf\u00e9' }]);
});

it.each([
  ['{"version": 1,\n "steps": [{"say": "a"} {"say": "b"}]}', ':2:25: comma expected'],
  ['{"steps": [{"say": "a"}]}', ':1:1: expected "version": 1'],
  ['{"version": 1, "steps": [\n{"Say": "a"}]}', ':2:1: Unrecognized key: "Say"'],
  ['{"version": 1, "steps": [\n{"run": "a", "say": "b"}]}', ':2:1: a step has exactly one of'],
  ['{"version": 1, "steps": [{"run": "a"}]}', ':1:25: the last step must be say or fail'],
  ['{"version": 1, "steps": [{"say": "a", "expect": 1}]}', ':1:49: expected a string or a list'],
])('names the place of the fault in %j', (text, message) => {
  expect(() => read(text)).toThrow(`turn.json${message}`);
});
