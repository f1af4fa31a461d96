import { expect, test } from 'vitest';
import { printable } from '../../lib/system/printable.ts';

test('printable drops colours, cursor movement and direction overrides, and keeps the text', () => {
  expect(printable('\x1b[31mé\x1b[2J\r\b\x07\u202e\tb\n日本')).toBe('é\tb\n日本');
});
