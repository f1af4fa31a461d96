import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { expect, it, onTestFinished } from 'vitest';
import { fetchJson } from '../../lib/http/download.ts';
import { makeHost } from '../support/host.ts';

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `127.0.0.1:${server.address().port}`;
}

it('follows a redirect within HTTPS, and not one to plain HTTP', async () => {
  const pem = `${makeHost().root}/server.pem`;
  const subject = ['-subj', '/CN=test', '-addext', 'subjectAltName=IP:127.0.0.1'];
  execFileSync('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', ...subject, '-keyout', pem, '-out', pem], {
    stdio: 'pipe',
  });
  const both = readFileSync(pem, 'utf8');
  const plain = await listen(http.createServer((_request, response) => response.end('"plain"')));
  const locations = { '/within': '/feed', '/out': `http://${plain}/feed` };
  const secure = await listen(
    https.createServer({ key: both, cert: both }, ({ url }, response) =>
      locations[url] ? response.writeHead(302, { location: locations[url] }).end() : response.end('"secure"'),
    ),
  );
  const fetchPath = (path) =>
    fetchJson({ url: `https://${secure}${path}`, connect: { ca: both }, noProxy: '*' }, 20_000);
  expect(await fetchPath('/within')).toBe('secure');
  await expect(fetchPath('/out')).rejects.toThrow('not HTTPS');
});
