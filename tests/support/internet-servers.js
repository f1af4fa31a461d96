// The whole internet of one test, in a network namespace with no route out. It answers for every name.
// The forge is the real `git http-backend`. GitHub's API is a stand-in for the few calls that the tests' `gh` makes.
import dns from 'dns-packet';
import { execFileSync, spawn } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { appendFileSync, createReadStream, readFileSync, statSync } from 'node:fs';
import * as http from 'node:http';
import * as https from 'node:https';
import { connect, createServer } from 'node:net';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { createSecureContext } from 'node:tls';
import { WebSocketServer } from 'ws';

const [folder, publicAddress, token] = process.argv.slice(2);
/** The Dev Containers CLI asks this host for its own notices every few minutes, from the host and not through the gate. */
const NOTICES_HOST = 'containers.dev';

function note(file, entry) {
  const { host = entry.url ?? entry } = entry;
  if (host.split(':')[0] !== NOTICES_HOST) appendFileSync(`${folder}/${file}`, `${JSON.stringify(entry)}\n`);
}

const resolver = createSocket('udp4').bind(53, publicAddress);
resolver.on('message', (bytes, { port, address }) => {
  const { id, questions } = dns.decode(bytes);
  const [{ name, type }] = questions;
  note('lookups', name);
  const answers = type === 'A' ? [{ type, name, data: name.startsWith('inner.') ? '127.0.0.1' : publicAddress }] : [];
  resolver.send(
    dns.encode({ type: 'response', id, flags: dns.RECURSION_AVAILABLE, questions, answers }),
    port,
    address,
  );
});

const contexts = new Map();
function contextFor(name) {
  const own = ['-key', `${folder}/key.pem`, '-subj', '/CN=server', '-addext', `subjectAltName=DNS:${name}`];
  const signer = ['-CA', `${folder}/ca.pem`, '-CAkey', `${folder}/key.pem`, '-addext', 'basicConstraints=CA:FALSE'];
  const make = () => execFileSync('openssl', ['req', '-x509', ...own, ...signer]);
  if (!contexts.has(name))
    contexts.set(name, createSecureContext({ key: readFileSync(`${folder}/key.pem`), cert: make() }));
  return contexts.get(name);
}

function serveGit(request, response, url) {
  const expected = `Basic ${Buffer.from(`x-access-token:${token}`).toString('base64')}`;
  if (request.headers.authorization !== expected) return response.writeHead(401).end();
  const env = {
    PATH: process.env.PATH,
    GIT_PROJECT_ROOT: `${folder}/forge`,
    GIT_HTTP_EXPORT_ALL: '1',
    GIT_PROTOCOL: request.headers['git-protocol'],
    REMOTE_USER: 'user',
    REQUEST_METHOD: request.method,
    PATH_INFO: url.pathname,
    QUERY_STRING: url.search.slice(1),
    CONTENT_TYPE: request.headers['content-type'],
    HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
  };
  const backend = spawn('git', ['http-backend'], { env });
  request.pipe(backend.stdin.on('error', () => {}));
  let head = '';
  backend.stdout.on('data', function readHead(bytes) {
    const [fields, body] = (head += bytes.toString('latin1')).split(/\r\n\r\n(.*)/s);
    if (body === undefined) return;
    const { Status = '200', ...headers } = Object.fromEntries(fields.split('\r\n').map((line) => line.split(': ')));
    response.writeHead(Number.parseInt(Status), headers).write(body, 'latin1');
    backend.stdout.off('data', readHead).pipe(response);
  });
}

async function serveApi(request, response) {
  if (request.headers.authorization !== `Bearer ${token}`) return response.writeHead(401).end();
  const { query = '', variables } = JSON.parse((await text(request)) || '{}');
  const repository = {
    id: 'R_our/shop',
    name: 'shop',
    owner: { login: 'our' },
    viewerPermission: 'WRITE',
    defaultBranchRef: { name: 'main' },
  };
  const answers = {
    'nodes(ids': () => ({ nodes: variables.ids.map((id) => ({ nameWithOwner: id.slice(2) })) }),
    createPullRequest: () => ({
      createPullRequest: { pullRequest: { id: 'PR_1', url: 'https://github.com/our/shop/pull/1' } },
    }),
    pullRequests: () => ({ repository: { ...repository, pullRequests: { nodes: [], pageInfo: {} } } }),
    repo_000: () => ({ viewer: { login: 'our' }, repo_000: repository }),
    repository: () => ({ repository }),
  };
  const data = Object.entries(answers).find(([word]) => query.includes(word))?.[1]();
  response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(query ? { data } : { ok: true }));
}

function serve(request, response) {
  const { method, headers } = request;
  const url = new URL(request.url, `http://${headers.host}`);
  note('requests', { method, host: url.hostname, path: url.pathname, headers });
  if (url.hostname === 'github.com') return serveGit(request, response, url);
  if (url.hostname === 'api.github.com') return serveApi(request, response);
  if (url.pathname === '/') return response.end(`hello from ${url.hostname}`);
  if (url.pathname === '/echo')
    return response.setHeader('x-echo', String(headers.authorization)).end(JSON.stringify(headers));
  if (url.pathname === '/redirect') return response.writeHead(302, { location: url.searchParams.get('to') }).end();
  if (url.pathname === '/megabytes') {
    const megabyte = Buffer.alloc(2 ** 20);
    return Readable.from(Array(Number(url.search.slice(1))).fill(megabyte)).pipe(response);
  }
  const file = `${folder}/www${decodeURIComponent(url.pathname).replace(/\/$/, '/index.html')}`;
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats?.isFile()) return response.writeHead(404).end();
  const type = file.endsWith('.html') ? 'text/html' : 'application/octet-stream';
  createReadStream(file).pipe(response.writeHead(200, { 'content-type': type, 'content-length': stats.size }));
}

const plain = http.createServer(serve).listen(80);
new WebSocketServer({ server: plain }).on('connection', (socket) => socket.send('hello over a WebSocket'));
https.createServer({ SNICallback: (name, done) => done(null, contextFor(name)) }, serve).listen(443);
// This server speaks first, as a database does, and then echoes.
createServer((socket) =>
  socket
    .on('error', () => {})
    .pipe(socket)
    .write('welcome\n'),
).listen(7000);

http
  .createServer((request, response) => {
    note('proxied', { url: request.url, login: request.headers['proxy-authorization'] });
    serve(request, response);
  })
  .on('connect', ({ url, headers }, client) => {
    note('proxied', { url, login: headers['proxy-authorization'] });
    const server = connect(Number(url.split(':')[1]), publicAddress, () => client.write('HTTP/1.1 200 OK\r\n\r\n'));
    client
      .on('error', () => {})
      .pipe(server.on('error', () => client.destroy()))
      .pipe(client);
  })
  .listen(3128, '127.0.0.1', () => console.log('ready'));
