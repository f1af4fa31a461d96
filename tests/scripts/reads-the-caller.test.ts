import { Linter } from 'eslint';
import globals from 'globals';
import typescript from 'typescript-eslint';
import { expect, it } from 'vitest';
import { readsTheCaller } from '../../scripts/reads-the-caller.js';

const CONFIG = {
  languageOptions: { parser: typescript.parser, globals: globals.nodeBuiltin },
  plugins: { own: { rules: { rule: readsTheCaller } } },
  rules: { 'own/rule': 'error' },
};
const faultsIn = (code) => new Linter().verify(code, CONFIG).map(({ message }) => message);

it.each([
  'process.env.HOME',
  'process.cwd()',
  'const { stdout } = process',
  'process["env"]',
  'console.log(1)',
  'path.resolve("file")',
  'import { homedir } from "node:os"',
  'import { env } from "node:process"',
  'import { isatty } from "node:tty"',
  'import { spawn } from "node:child_process"',
  'open("/dev/tty")',
])('refuses %s', (code) => expect(faultsIn(code)).toContainEqual(expect.stringMatching(/^Use .* in place of/)));

it.each(['process.pid', '(process) => process.stdout', 'import type { ChildProcess } from "node:child_process"'])(
  'allows %s',
  (code) => expect(faultsIn(code)).toEqual([]),
);
