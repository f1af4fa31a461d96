import type { IncomingMessage } from 'node:http';
import { type LoopbackServer, serveOnLoopback } from '../http/loopback.ts';
import { type Actor, isGlm } from './actor.ts';
import { answer } from './answer.ts';
import { keepFinishedChild } from './children.ts';
import { compact } from './compaction.ts';
import { withContext } from './context.ts';
import type { Generation } from './generate.ts';
import { compactionItem, isCall, lastCompaction } from './items.ts';
import { Reply } from './reply.ts';
import { readRequest } from './request.ts';
import { enterThread } from './threads.ts';

/** The Responses API, for any number of threads. No header or field of Codex's is passed on to the service. */
export function serveResponses(actor: Actor): Promise<LoopbackServer> {
  return serveOnLoopback({
    request(incoming, outgoing) {
      if (incoming.method !== 'POST' || incoming.url !== '/responses') return void outgoing.writeHead(404).end();
      const left = new AbortController();
      outgoing.once('close', () => left.abort());
      const reply = new Reply(outgoing);
      respond(actor, incoming, reply, left.signal).then(
        (generation) => reply.complete(generation),
        (error: unknown) => reply.fail(error),
      );
    },
  });
}

async function respond(
  actor: Actor,
  incoming: IncomingMessage,
  reply: Reply,
  signal: AbortSignal,
): Promise<Generation> {
  const request = await readRequest(incoming);
  const { thread, parent, conversation, answerSchema } = request;
  enterThread(actor, thread, lastCompaction(conversation.input).marker?.handle);
  if (request.isCompaction) {
    const memory = await compact(actor, request, signal);
    reply.add(compactionItem(memory));
    return memory.generation;
  }
  const generation = await withContext(actor, conversation, signal, (context) =>
    answer(actor, context, answerSchema, reply, signal),
  );
  if (parent && !isGlm(actor.info) && !reply.output.some(isCall)) {
    keepFinishedChild(parent, thread, { ...conversation, input: [...conversation.input, ...reply.output] });
  }
  return generation;
}
