import { expect, it } from 'vitest';
import { logReader } from '../../../lib/runtimes/devcontainer/cli-log.ts';

it('joins a line that arrives in chunks, and masks a secret across them', () => {
  const lines = [];
  const reader = logReader({ TOKEN: 'made-up-secret' }, (line) => lines.push(line));
  for (const text of ["cp: '.git/hooks/x'", ': Read-only file system\r\n', 'with made-', 'up-secret']) {
    reader.read(JSON.stringify({ type: 'raw', text }));
  }
  reader.read(JSON.stringify({ type: 'text', level: 5, text: 'It failed.' }));
  expect(lines).toEqual(["cp: '.git/hooks/x': Read-only file system", 'with <TOKEN>', 'It failed.']);
});

it('shows no part of a secret that holds another, or that has several lines', () => {
  const lines = [];
  const variables = { USER_ID: 'made-up-user', LOGIN: 'made-up-user:walrus', KEY: 'first-line\r\nsecond-line\n' };
  const reader = logReader(variables, (line) => lines.push(line));
  for (const text of ['as made-up-user:walrus\n', 'first-line\r\n', 'second-line\r\n'])
    reader.read(JSON.stringify({ type: 'raw', text }));
  expect(lines).toEqual(['as <LOGIN>', '<KEY>', '<KEY>']);
});
