import js from '@eslint/js';
import { defineConfig, globalIgnores } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';
import { importsPointDown } from './scripts/imports-point-down.js';
import { readsTheCaller } from './scripts/reads-the-caller.js';

export default defineConfig(
  globalIgnores(['dist', 'generated']),
  js.configs.recommended,
  typescript.configs.recommended,
  {
    languageOptions: { globals: globals.nodeBuiltin },
    rules: {
      eqeqeq: ['error', 'always', { null: 'ignore' }],
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
    },
  },
  {
    files: ['{bin,lib,mcp,bench,gpu-worker}/**/*.ts'],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      '@typescript-eslint/await-thenable': 'error',
      '@typescript-eslint/no-floating-promises': 'error',
      '@typescript-eslint/no-misused-promises': 'error',
      '@typescript-eslint/return-await': ['error', 'error-handling-correctness-only'],
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
    },
  },
  {
    files: ['{bin,lib,mcp,gpu-worker}/**/*.ts'],
    plugins: { layout: { rules: { 'imports-point-down': importsPointDown } } },
    rules: {
      'layout/imports-point-down': 'error',
      'no-restricted-syntax': [
        'error',
        { selector: 'ObjectExpression > SpreadElement > ObjectExpression', message: 'Write these properties out.' },
      ],
    },
  },
  {
    files: ['{lib,mcp}/**/*.ts'],
    ignores: ['lib/cli/**'],
    plugins: { caller: { rules: { 'reads-the-caller': readsTheCaller } } },
    rules: { 'caller/reads-the-caller': 'error' },
  },
);
