// Copies stdin to stdout at no more than the given bytes a second. It runs unbundled, in a ProxyCommand.
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';

const bytesPerMs = Number(process.argv[2]) / 1000;
// Makes up for late timers. Beyond it, time that the link stood idle is lost, as on a real one.
const CATCH_UP_MS = 20;

async function* paced(chunks) {
  let dueAt = 0;
  for await (const chunk of chunks) {
    dueAt = Math.max(dueAt, performance.now() - CATCH_UP_MS) + chunk.length / bytesPerMs;
    if (dueAt > performance.now()) await sleep(dueAt - performance.now());
    yield chunk;
  }
}

await pipeline(process.stdin, paced, process.stdout);
