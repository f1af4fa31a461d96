import { expect, it } from 'vitest';
import { redact } from '../../lib/doctor/redact.ts';

it.each([
  'a hook printed walrus-41',
  'via http://me:walrus@proxy.test:3128',
  'clone https://walrus@git.test/a',
  'GET https://files.test/a?signature=walrus',
  'Authorization: Bearer walruswalrus',
  'key sk-proj-walruswalrus',
  'docker run -e DB_PASSWORD=walrus',
  '{"access_token": "a walrus"}',
])('hides the secret in: %s', (text) => {
  expect(redact(text, { MY_API_KEY: 'walrus-41' })).not.toContain('walrus');
});

it('keeps what a bug report needs', () => {
  const text = 'ssh://dev@box:22/srv/app at unix:///run/docker.sock, /home/dev/app';
  expect(redact(text, { PWD: '/home/dev/app', SSH_AUTH_SOCK: '/run/docker.sock', TOKEN: '22' })).toBe(text);
});
