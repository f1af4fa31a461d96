import { execFileSync } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { expect, it, onTestFinished } from 'vitest';
import { downloadResumably, fetchJson } from '../../lib/http/download.ts';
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

it.for([true, false])(
  'goes on with a download that broke off, whether the server takes ranges: %s',
  async (takesRanges) => {
    const content = randomBytes(300_000);
    const offsets = [];
    // The first two answers break off, and the third is an error.
    const server = http.createServer(({ headers }, response) => {
      const from = takesRanges ? Number(/\d+/.exec(headers.range ?? '0')[0]) : 0;
      const count = offsets.push(from);
      if (count === 3) return response.writeHead(503).end();
      response.writeHead(from > 0 ? 206 : 200, { 'content-length': content.length - from });
      if (count > 3) return response.end(content.subarray(from));
      response.write(content.subarray(from, count * 100_000), () => setTimeout(() => response.destroy(), 200));
    });
    const resource = { url: `http://${await listen(server)}/model`, noProxy: '*' };
    const folder = `${makeHost().root}/models`;
    const checksum = { algorithm: 'sha256', hex: createHash('sha256').update(content).digest('hex') };
    const download = () => downloadResumably(resource, checksum, `${folder}/model`, { update() {} });
    await expect(download()).rejects.toThrow('503');
    expect(readdirSync(folder)).toEqual(['model.part']);
    await download();
    expect(readFileSync(`${folder}/model`).equals(content)).toBe(true);
    expect(offsets).toEqual(takesRanges ? [0, 99_999, 199_999, 199_999] : [0, 0, 0, 0]);
  },
);

it('discards what it has kept if the file has become shorter than that', async () => {
  const host = makeHost();
  host.write({ 'models/model.part': 'the start of an earlier, longer file' });
  const server = http.createServer(({ headers }, response) => response.writeHead(headers.range ? 416 : 200).end('new'));
  const resource = { url: `http://${await listen(server)}/model`, noProxy: '*' };
  const checksum = { algorithm: 'sha256', hex: createHash('sha256').update('new').digest('hex') };
  const download = () => downloadResumably(resource, checksum, `${host.root}/models/model`, { update() {} });
  await expect(download()).rejects.toMatchObject({ code: 'wrong-checksum' });
  await download();
  expect(readFileSync(`${host.root}/models/model`, 'utf8')).toBe('new');
});
