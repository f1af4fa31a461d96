import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import { type AddressInfo, connect } from 'node:net';
import path from 'node:path';
import type { Readable } from 'node:stream';
import { assistantMessage } from '../../lib/providers/fixture/replay.ts';
import { start } from '../../lib/system/processes.ts';
import { IMAGES, startContainer } from '../../tests/support/docker.ts';
import { startGateway } from '../../tests/support/gateway.ts';
import { CLI, CODEX, type Host } from '../../tests/support/host.ts';
import { imageWithCodex } from '../../tests/support/provision.ts';
import { eventsOf } from '../../tests/support/response-events.ts';
import { type Contender, interleave, inTime, notDone, timed, timeProgram } from '../measure.ts';
import { onTestFinished } from '../scope.ts';
import type { Row } from '../table.ts';
import { openTui, trustProject } from '../tui.ts';
import { answerFrom, FULL_ACCESS, PLAIN_EXEC, serveModel } from '../turn.ts';

const SCHEDULE = { runs: 5, warmUps: 1 };
const MEGABYTES = 100;
const ZEROS = ['head', '-c', String(MEGABYTES * 1e6), '/dev/zero'];
const ZEROS_PORT = 7000;
const SERVE_ZEROS = `$server = IO::Socket::IP->new(LocalHost => "127.0.0.1", LocalPort => ${ZEROS_PORT}, Listen => 8) or die;
  $| = 1; print "ready";
  while ($client = $server->accept) { fork or open(STDOUT, ">&", $client), exec @ARGV; close $client }`;
const MEGABYTE_OF_TEXT = 'Order 66: a coffee.\n'.repeat(50_000);

interface Setting {
  host: Host;
  container: string;
  project: string;
  /** Options that select the container. */
  select: string[];
  /** Our command line, up to the command's name. */
  ours: string[];
  answer: string;
}

/** Commands and interfaces that open a running container, each beside the plain way to do its job. */
export async function inWorkspace(host: Host): Promise<Row[]> {
  const project = path.join(host.root, 'project');
  mkdirSync(project);
  trustProject(host, await serveModel(host), project);
  const container = startContainer(await imageWithCodex(IMAGES.debian), '--volume', `${project}:/project:ro`);
  const select = ['--yes', ...FULL_ACCESS, '-w', `docker:${container}`, '--user', 'dev', '--workdir', '/project'];
  const ours = [process.execPath, CLI, ...select];
  const setting = { host, container, project, select, ours, answer: answerFrom(container) };
  const rows: Row[] = [];
  for (const measure of [shell, turns, tuiStart, chatStream, bulk, localModel]) rows.push(...(await measure(setting)));
  return rows;
}

async function compare(name: string, ours: Contender, baseline: string, theirs: Contender): Promise<Row> {
  return { path: name, baseline, unit: 'ms', ...(await interleave({ ours, theirs }, SCHEDULE)) };
}

async function shell({ host, container, ours }: Setting): Promise<Row[]> {
  const run =
    (...command: string[]): Contender =>
    () =>
      timeProgram(host, command, '');
  const plain = run('docker', 'exec', '--user', 'dev', container, 'true');
  return [await compare('`shell -- true`', run(...ours, 'shell', '--', 'true'), '`docker exec … true`', plain)];
}

async function turns({ host, ours, answer }: Setting): Promise<Row[]> {
  const exec =
    (args: string[], input?: string): Contender =>
    () =>
      timeProgram(host, [...ours, 'exec', ...args], answer, { input });
  const { stderr } = await host.run(process.execPath, [...ours.slice(1), 'exec', 'go']);
  const id = /thread id: (\S+)/.exec(stderr)?.[1] ?? '';
  const { fresh, resumed, review, large, plainLarge, doctor } = await interleave(
    {
      fresh: exec(['go']),
      resumed: exec(['--session-id', id, 'go']),
      review: () => timeProgram(host, [...ours, 'review', 'go'], answer),
      large: exec(['-'], MEGABYTE_OF_TEXT),
      plainLarge: () => timeProgram(host, [CODEX, ...PLAIN_EXEC.with(-1, '-')], 'ran on ', { input: MEGABYTE_OF_TEXT }),
      doctor: () => timeProgram(host, [...ours, 'doctor'], ' 0 failed.'),
    },
    SCHEDULE,
  );
  const againstFresh = { baseline: '`exec`, new conversation', theirs: fresh, unit: 'ms' } as const;
  return [
    { path: '`exec --session-id`', ours: resumed, ...againstFresh },
    { path: '`review`', ours: review, ...againstFresh },
    { path: '`doctor`', ours: doctor, ...againstFresh },
    { path: '`exec`, 1 MB prompt', ours: large, baseline: '`codex exec` on the host', theirs: plainLarge, unit: 'ms' },
  ];
}

async function tuiStart({ host, project, ours }: Setting): Promise<Row[]> {
  const open =
    (command: string[]): Contender =>
    async () => {
      const startedAt = performance.now();
      // Each run has a tmux server of its own, and a warm session is one terminal's.
      const { close } = await openTui(host, ['env', '-u', 'TMUX', ...command]);
      const elapsed = performance.now() - startedAt;
      close();
      return elapsed;
    };
  const plain = open([CODEX, '--no-daemon', '--cd', project, ...FULL_ACCESS]);
  // Plain Codex rewrites its configuration at each of its first starts, which ends a warm session.
  const times = await interleave({ ours: open(ours), theirs: plain }, { runs: 9, warmUps: 6 });
  return [
    { path: "The TUI's start, warm", baseline: 'Codex on the host', unit: 'ms', ...times, target: { atMost: 1 } },
  ];
}

async function chatStream({ host, select, answer }: Setting): Promise<Row[]> {
  const { send, complete } = await inTime(startGateway(host, select), 'serve');
  const chat = (turns: number): Contender => {
    const earlier = ['user', 'assistant'].map((role) => ({ role, content: MEGABYTE_OF_TEXT.slice(0, 500) }));
    const messages = [...Array.from({ length: turns }, () => earlier).flat(), { role: 'user', content: 'go' }];
    const body = JSON.stringify({ model: 'codex', stream: true, messages });
    return timed(async () => {
      const events = await (await send('/v1/chat/completions', { method: 'POST', body })).text();
      return [...events.matchAll(/"content":"(.*?)"/g)].map(([, piece]) => piece).join('');
    }, answer);
  };
  const plain = timed(() => complete({ prompt: 'go' }), answer);
  const input = { method: 'POST', body: JSON.stringify({ model: 'codex', input: 'go' }) };
  const responses = timed(async () => (await send('/v1/responses', input)).text(), answer);
  return [
    await compare('Gateway, `/v1/responses`', responses, '`POST /completion`', plain),
    await compare('Gateway, streamed chat', chat(0), '`POST /completion`', plain),
    await compare('Gateway, streamed chat, 200 earlier messages', chat(100), '`POST /completion`', plain),
  ];
}

async function bulk({ host, container, ours }: Setting): Promise<Row[]> {
  const port = await freePort();
  const server = [
    'shell',
    '-p',
    `${port}:${ZEROS_PORT}`,
    '--',
    'perl',
    '-MIO::Socket::IP',
    '-e',
    SERVE_ZEROS,
    '--',
    ...ZEROS,
  ];
  const outputOf = ([program = '', ...args]: string[]): Readable => {
    const running = start(program, args, { cwd: host.root, env: host.env });
    onTestFinished(() => (running.stop(), running.exited));
    return running.stdout;
  };
  await inTime(once(outputOf([...ours, ...server]), 'data'), 'A server in the workspace');
  const { forwarded, piped, theirs } = await interleave(
    {
      forwarded: () => rateOf(connect(port, '127.0.0.1')),
      piped: () => rateOf(outputOf([...ours, 'shell', '--', ...ZEROS])),
      theirs: () => rateOf(outputOf(['docker', 'exec', container, ...ZEROS])),
    },
    SCHEDULE,
  );
  const against = { baseline: '`docker exec`', theirs, unit: 'MB/s' } as const;
  return [
    { path: `${MEGABYTES} MB through a forwarded port`, ours: forwarded, ...against },
    { path: `${MEGABYTES} MB from \`shell\``, ours: piped, ...against },
  ];
}

async function rateOf(stream: Readable): Promise<number> {
  const startedAt = performance.now();
  let bytes = 0;
  for await (const chunk of stream) bytes += (chunk as Buffer).length;
  if (bytes !== MEGABYTES * 1e6) throw notDone(`Only ${bytes} bytes of ${MEGABYTES} MB arrived.`);
  return MEGABYTES / ((performance.now() - startedAt) / 1000);
}

async function freePort(): Promise<number> {
  const server = createServer();
  const port = await listen(server);
  await once(server.close(), 'close');
  return port;
}

async function listen(server: Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}

/** The server answers with text alone, so both sides make one request and run no command. */
async function localModel({ host, ours }: Setting): Promise<Row[]> {
  let text = '';
  const server = createServer((request, response) => {
    request.resume().once('end', () => {
      if (request.url !== '/v1/responses') return response.end(JSON.stringify({ data: [{ id: 'coder' }] }));
      const events = eventsOf([assistantMessage(text)]).map((event) => `data: ${JSON.stringify(event)}\n\n`);
      return response.writeHead(200, { 'content-type': 'text/event-stream' }).end(events.join(''));
    });
  });
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${await listen(server)}`;
  const provider = ['model_provider=direct', `model_providers.direct={name="Direct",base_url="${url}/v1"}`];
  const exec =
    (...args: string[]): Contender =>
    () =>
      timeProgram(host, [...ours, 'exec', 'go', ...args], text);
  const adapted = exec('--oss', '--oss-server-url', url);
  const direct = exec('--', ...provider.flatMap((setting) => ['-c', setting]));
  const rows: Row[] = [];
  for (const [size, answer] of Object.entries({ short: 'A coffee.', '100 kB': MEGABYTE_OF_TEXT.slice(0, 1e5) })) {
    text = answer;
    rows.push(await compare(`\`exec --oss\`, ${size} answer`, adapted, 'The same server as a provider', direct));
  }
  return rows;
}
