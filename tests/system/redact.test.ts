import { expect, it } from 'vitest';
import { hideSecrets, withoutLogins } from '../../lib/system/redact.ts';

it('hides all of a secret that contains another', () => {
  expect(hideSecrets('key-one-more, key-one', new Set(['key-one', 'key-one-more']))).toBe('[hidden], [hidden]');
});

it('puts a label in as it is', () => {
  expect(hideSecrets('a secret', ['secret'], () => '<$&>')).toBe('a <$&>');
});

it('takes logins and queries out of URLs', () => {
  expect(withoutLogins('See https://me:pw@example.com/a?key=1#b now')).toBe('See https://example.com/a#b now');
});
