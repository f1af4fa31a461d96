import { PassThrough } from 'node:stream';
import { ExecServer } from '../../lib/bridge/remote/exec-server.ts';

export const TAG = 'abcdef0123456789abcdef01';

/** A `Process` whose streams the test reads and writes. */
export function scriptedProcess() {
  const [stdin, stdout, stderr] = [new PassThrough(), new PassThrough(), new PassThrough()];
  return { stdin, stdout, stderr, exited: new Promise<number>(() => {}), stop: () => void stdout.destroy() };
}

/** An `ExecServer` whose output the test writes. `say` takes a message, or a line as it is. */
export async function scriptedExecServer(greeting: unknown = {}) {
  const process = scriptedProcess();
  const requests = [];
  process.stdin.on('data', (line) => requests.push(JSON.parse(line)));
  const say = (message) => process.stdout.write(`${typeof message === 'string' ? message : JSON.stringify(message)}\n`);
  const id = `${TAG}-greeting`;
  const starting = ExecServer.greet({
    process,
    tag: TAG,
    greeting: { id, line: Buffer.from('{}\n') },
    directory: '/project',
    folder: `/sessions/${TAG}`,
    log: () => '',
  });
  say({ id, result: greeting });
  return { server: await starting, say, requests, process };
}
