import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import path from 'node:path';
import { create } from 'tar';
import { onTestFinished } from 'vitest';
import { HOST_TARGET } from '../../lib/provision/targets.ts';

/** A script that answers the questions we put to Codex. It keeps tests of policy from moving 300 MB each. */
export function smallCodex(version) {
  return `#!/bin/sh
case $* in
  --version) echo 'codex-cli ${version}' ;;
  *--help) echo '--remote --remote-auth-token-env --ws-auth --listen stdio' ;;
esac
`;
}

/** Writes a package in Codex's layout, with `files` in place of the usual ones. Returns its executable. */
export function writePackage(folder, version, { triple = HOST_TARGET.triple, files = {} } = {}) {
  const all = {
    'codex-package.json': JSON.stringify({ layoutVersion: 1, version, target: triple }),
    'bin/codex': smallCodex(version),
    'bin/codex-code-mode-host': '#!/bin/sh\n',
    'codex-path/rg': '#!/bin/sh\necho needle\n',
    ...files,
  };
  for (const [name, content] of Object.entries(all)) {
    mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    writeFileSync(path.join(folder, name), content, { mode: 0o755 });
  }
  return path.join(folder, 'bin/codex');
}

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/**
 * Stand-ins for an npm registry and GitHub's API, which `host` is pointed at. Call it before `host.enter()`.
 * Set `npm.answer` or `gitHub.answer` to answer every request in another way.
 */
export async function serveReleases(host) {
  const [npm, gitHub, storage] = await Promise.all([site(), site(), site()]);
  const index = { name: '@openai/codex', 'dist-tags': {}, versions: {} };
  host.write({ 'home/.npmrc': `registry=${npm.url}/\nupdate-notifier=false\n` });
  host.env.CODEX_DEVPOD_GITHUB_API = gitHub.url;

  function pack(prefix, version, options) {
    const cwd = mkdtempSync(path.join(host.root, 'release-'));
    writePackage(path.join(cwd, prefix), version, options);
    return create({ cwd, gzip: true, sync: true }, [prefix]).read();
  }

  /** Publishes a version in both places, as the latest. */
  function publish(version, { target: { platform, triple } = HOST_TARGET, files } = {}) {
    const tarball = pack(`package/vendor/${triple}`, version, { triple, files });
    const file = `/@openai/codex/-/codex-${version}-${platform}.tgz`;
    const dist = {
      tarball: npm.url + file,
      integrity: `sha512-${createHash('sha512').update(tarball).digest('base64')}`,
    };
    index['dist-tags'].latest = version;
    for (const name of [version, `${version}-${platform}`]) {
      index.versions[name] = npm.pages[`/@openai%2fcodex/${name}`] = { version: name, dist };
    }
    Object.assign(npm.pages, {
      [file]: tarball,
      '/@openai%2fcodex': index,
      '/@openai%2fcodex/latest': index.versions[version],
    });

    const asset = pack('.', version, { triple, files });
    const name = `codex-package-${triple}.tar.gz`;
    const link = `/openai/codex/releases/download/rust-v${version}/${name}`;
    const digest = `sha256:${createHash('sha256').update(asset).digest('hex')}`;
    const release = {
      tag_name: `rust-v${version}`,
      assets: [{ name, digest, browser_download_url: gitHub.url + link }],
    };
    for (const which of ['latest', `tags/rust-v${version}`])
      gitHub.pages[`/repos/openai/codex/releases/${which}`] = release;
    gitHub.pages[link] = new URL(link, storage.url);
    storage.pages[link] = asset;
    return { file, link };
  }

  return { npm, gitHub, storage, publish, requests: () => [...npm.requests, ...gitHub.requests] };
}

async function site() {
  const self = { pages: {}, requests: [], answer: undefined, url: '' };
  const server = createServer((request, response) => {
    self.requests.push({ url: request.url, authorization: request.headers.authorization });
    const page = self.pages[request.url];
    if (self.answer) self.answer(response);
    else if (!page) response.writeHead(404).end('{"message":"Not Found"}');
    else if (page instanceof URL) response.writeHead(302, { location: page.href }).end();
    else response.end(Buffer.isBuffer(page) ? page : JSON.stringify(page));
  });
  self.url = await listen(server);
  return self;
}

/** A tunnelling proxy to loopback ports that records where it was asked to go. */
export async function serveProxy() {
  const tunnels = [];
  const server = createServer().on('connect', (request, client) => {
    tunnels.push({ to: `http://${request.url}`, authorization: request.headers['proxy-authorization'] });
    const upstream = connect(Number(request.url.split(':')[1]), '127.0.0.1', () => {
      client.write('HTTP/1.1 200 OK\r\n\r\n');
      client.pipe(upstream).pipe(client);
    });
    for (const socket of [client, upstream]) socket.on('error', () => [client, upstream].map((end) => end.destroy()));
  });
  return { url: await listen(server), tunnels };
}
