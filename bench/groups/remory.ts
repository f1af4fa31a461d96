import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { once } from 'node:events';
import path from 'node:path';
import { messageFrom } from '../../lib/remory/items.ts';
import type { Fields } from '../../lib/system/fields.ts';
import { ROOT } from '../../tests/support/host.ts';
import { startProvider } from '../../tests/support/remory-client.ts';
import { codecOf, tokenizerFolder } from '../../tests/support/tokenizer.ts';
import type { Group } from '../group.ts';
import { type Contender, interleave, notDone } from '../measure.ts';
import { onTestFinished } from '../scope.ts';
import type { Row } from '../table.ts';

const [SHORT, LONG] = [1000, 100_000];
const STEP_TOKENS = 500;
/** About what the template and the call add to a step. */
const FRAME_TOKENS = 60;
const TOOLS = [
  { type: 'function', name: 'run', parameters: { type: 'object', properties: { cmd: { type: 'string' } } } },
];

/**
 * Ours: one request through the provider, to a service that answers at once; then the same with one more step.
 * Baseline: the same with 1,000 tokens of history.
 */
export const remory: Group = {
  needsDocker: false,
  async measure(host) {
    const before = process.env;
    process.env = { ...host.env };
    onTestFinished(() => (process.env = before));
    const modelPath = await tokenizerFolder();
    const service = await serveInstantly();
    const { ask } = await startProvider({ url: service.url, modelPath });
    const outputs = sourceInSteps(modelPath);
    let count = 0;

    /** Every message of a first request is new to the provider. A repeat has only a new last message. */
    function contender(tokens: number, isFirst: boolean): Contender {
      return async () => {
        const mark = ++count;
        const steps = outputs
          .slice(0, tokens / STEP_TOKENS)
          .flatMap((text, at) => stepOf(text, at, isFirst ? mark : 0));
        const input = [messageFrom('user', 'Read the source.'), ...steps, messageFrom('user', `Question ${mark}`)];
        const startedAt = performance.now();
        const { status } = (await ask({ instructions: 'You are a coding agent.', tools: TOOLS, input })) as Fields;
        const elapsed = performance.now() - startedAt;
        if (status === 'completed' && service.tokens() > 0.9 * tokens && service.tokens() < 1.1 * tokens + 500)
          return elapsed;
        throw notDone(`A request for ${tokens} tokens was ${String(status)}, and had ${service.tokens()}.`);
      };
    }

    const rows: Row[] = [];
    for (const [name, isFirst] of [['first', true] as const, ['repeat', false] as const]) {
      const contenders = { ours: contender(LONG, isFirst), theirs: contender(SHORT, isFirst) };
      rows.push({
        path: `Remory provider, ${name} request, 100,000 tokens`,
        ...{ baseline: 'The same at 1,000 tokens', unit: 'ms', target: { atMost: LONG / SHORT } },
        ...(await interleave(contenders, { runs: 15 })),
      });
    }
    return rows;
  },
};

function stepOf(text: string, at: number, mark: number): Fields[] {
  const [id, name] = [`call_${at}`, `${mark}/${at}.ts`];
  return [
    { type: 'reasoning', summary: [{ type: 'summary_text', text: `Next comes ${name}.` }] },
    { type: 'function_call', call_id: id, name: 'run', arguments: JSON.stringify({ cmd: `cat ${name}` }) },
    { type: 'function_call_output', call_id: id, output: `// ${name}\n${text}` },
  ];
}

/** Our own source, as the output of tool calls. */
function sourceInSteps(modelPath: string): string[] {
  const { encode, decode } = codecOf(modelPath);
  const folder = path.join(ROOT, 'lib');
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.ts'));
  const ids = files.sort().flatMap((name) => encode(readFileSync(path.join(folder, name), 'utf8')));
  const size = STEP_TOKENS - FRAME_TOKENS;
  return Array.from({ length: LONG / STEP_TOKENS }, (_, at) => decode(ids.slice(at * size, (at + 1) * size)));
}

/** A service that takes no time. `tokens` is the length of the latest prompt. */
async function serveInstantly(): Promise<{ url: string; tokens(): number }> {
  const info = { schema: 'remory.server.v1', identity: 'bench', context_limit: 262_144, config: {} };
  const answer = { text: 'Easy.\n</think>\n\nDone.', meta_info: { finish_reason: 'stop' } };
  let chunks: Buffer[] = [];
  const server = createServer((request, response) => {
    chunks = [];
    request.on('data', (chunk: Buffer) => chunks.push(chunk));
    request.on('end', () =>
      response.end(request.method === 'GET' ? JSON.stringify(info) : `data: ${JSON.stringify(answer)}\n\n`),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    tokens: () => (JSON.parse(Buffer.concat(chunks).toString()) as { input_ids: number[] }).input_ids.length,
  };
}
