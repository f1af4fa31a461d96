import { expect, it, onTestFinished } from 'vitest';
import { actFor, caller } from '../../lib/system/caller.ts';
import { keepNotice, printNotices, recordNotice } from '../../lib/workspace/notices.ts';
import { makeHost } from '../support/host.ts';
import { user } from '../support/user.ts';

const { warn } = user;
function endCommand(isTTY) {
  const before = process.stderr.isTTY;
  onTestFinished(() => void (process.stderr.isTTY = before));
  process.stderr.isTTY = isTTY;
  warn.mockClear();
  printNotices();
  return warn.mock.calls.map(([text]) => text.split('\n').at(-1)).sort();
}

it('prints a notice once in a log, and once more on the next terminal', () => {
  makeHost().enter();
  recordNotice('one');
  recordNotice('one');
  keepNotice('two');
  expect([false, false, true, true].map(endCommand)).toEqual([['one'], [], ['one', 'two'], []]);
});

it("keeps one caller's notices out of another's log", () => {
  makeHost().enter();
  const other = { ...caller(), stdio: { stderr: {} } };
  actFor(other, () => recordNotice('theirs'));
  expect(endCommand(false)).toEqual([]);
  expect(actFor(other, () => endCommand(false))).toEqual(['theirs']);
});

it('prints a notice that could not be stored', () => {
  const host = makeHost();
  host.enter();
  host.write({ 'home/.local': 'not a folder' });
  recordNotice('one');
  expect(endCommand(true)).toEqual(['one']);
});
