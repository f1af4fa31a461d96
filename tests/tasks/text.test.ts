import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { splitRunOptions } from '../../lib/runtimes/places/engine/run-options.ts';
import { quote } from '../../lib/system/quote.ts';
import { checkedName, nameFor, titleOf } from '../../lib/tasks/names.ts';
import { scriptOf } from '../../lib/tasks/recorder.ts';

const ANY_TEXT = fc.oneof(fc.string({ unit: 'binary' }), fc.string({ unit: 'grapheme' }), fc.string());

it('makes a name that git takes for a branch, and a title of one line, from any prompt', () => {
  expect(['Fix the login form, please', "Don't break  CAFÉ menus", '!!!'].map(nameFor)).toEqual([
    'fix-login-form',
    'dont-break-café',
    'task',
  ]);
  const isFit = (prompt) => {
    const name = nameFor(prompt);
    expect(checkedName(name)).toBe(name);
    execFileSync('git', ['check-ref-format', `refs/heads/task/${name}`]);
    expect(titleOf(prompt)).toMatch(/^[^\p{Cc}]{1,72}$/u);
  };
  fc.assert(fc.property(ANY_TEXT, isFit), { seed: 18, numRuns: 150 });
});

it('takes a name however its case and accents were typed, and none that could be a path or an option', () => {
  expect([' Café ', 'CAFE\u0301'].map(checkedName)).toEqual(['café', 'café']);
  for (const name of ['', '-f', 'a/b', '..', 'a b', 'a.lock', 'x'.repeat(51)])
    expect(() => checkedName(name)).toThrow('cannot name a task');
});

it('shows the script of a command that Codex has wrapped in a shell, or else the whole command', () => {
  const isShown = (script) => {
    const command = `/bin/bash -c ${quote(script)}`;
    expect([script, command]).toContain(scriptOf({ command }));
  };
  fc.assert(fc.property(fc.string(), isShown), { seed: 18 });
  expect(scriptOf({ command: `/bin/bash -lc "echo 'a' \\"\\$b\\""` })).toBe(`echo 'a' "$b"`);
});

it("leaves a task's container no mount, port or name of the project's, however the option is written", () => {
  const spellings = fc.constantFrom(
    ...[['-v', '/etc:/host'], ['-v/etc:/host'], ['--volume=/etc:/host'], ['--mount', 'type=bind,src=/etc,dst=/host']],
    ...[['-p', '80:80'], ['-p80:80'], ['--publish=80'], ['-P'], ['--name', 'one'], ['--volumes-from=other'], ['--rm']],
  );
  const isDropped = (options) => {
    const { others } = splitRunOptions([...options.flat(), '--env', 'A=-v b', ...options.flat(), '--init'], '/project');
    expect(others).toEqual(['--env=A=-v b', '--init']);
  };
  fc.assert(fc.property(fc.array(spellings), isDropped), { seed: 18 });
});
