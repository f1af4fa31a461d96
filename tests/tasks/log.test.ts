import { appendFileSync, mkdirSync } from 'node:fs';
import { expect, it } from 'vitest';
import { answerIn, appendLog, readLog } from '../../lib/tasks/log.ts';
import { taskKey } from '../../lib/workspace/keys.ts';
import { workspaceStateFolder } from '../../lib/workspace/memory.ts';
import { makeHost } from '../support/host.ts';

it('says once that it is full, and still has the latest answer', async () => {
  makeHost().enter();
  const folder = workspaceStateFolder(taskKey('full'));
  const filled = 64 * 2 ** 20 - 10;
  mkdirSync(folder, { recursive: true });
  appendFileSync(`${folder}/task-log-v1.jsonl`, Buffer.alloc(filled, ' '));
  appendLog('full', { type: 'message', text: 'First' });
  appendLog('full', { type: 'prompt', text: 'More' });
  appendLog('full', { type: 'command', text: 'npm test' });
  appendLog('full', { type: 'message', text: 'Second' });
  const { entries } = await readLog('full', filled);
  expect(entries.map(({ text }) => text)).toEqual(['First', expect.stringContaining('64 MiB'), 'More', 'Second']);
  expect(answerIn(entries)).toBe('Second');
});
