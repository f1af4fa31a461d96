import { expect, it } from 'vitest';
import { keepSecret, withoutSecrets } from '../../lib/access/credential-store.ts';

it('hides the whole of a secret that contains another', () => {
  for (const secret of ['made-up-key', 'made-up-key-and-its-rest']) keepSecret(secret);
  expect(withoutSecrets('a made-up-key-and-its-rest b made-up-key')).toBe('a [hidden] b [hidden]');
});
