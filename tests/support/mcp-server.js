// A stdio MCP server that tells what it was started with. It ignores the end of its stdin, as some do.
import { appendFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const [pidFile] = process.argv.slice(2);
if (pidFile) appendFileSync(pidFile, `${process.pid}\n`);
setInterval(() => {}, 1000);

const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
let onAnswer;
const tools = {
  where: () => JSON.stringify({ cwd: process.cwd(), env: process.env }),
  hidden: () => 'hidden ran',
  change: () => 'changed',
  hang: () => new Promise(() => {}),
  crash: () => process.exit(3),
  ask({ _meta }) {
    send({ method: 'notifications/progress', params: { progressToken: _meta.progressToken, progress: 1 } });
    const requestedSchema = { type: 'object', properties: { colour: { type: 'string' } } };
    send({ id: 'question', method: 'elicitation/create', params: { message: 'Which colour?', requestedSchema } });
    return new Promise((resolve) => (onAnswer = ({ content }) => resolve(`You said ${content.colour}`)));
  },
};
const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'probe', version: '1' },
  }),
  'tools/list': () => ({
    tools: Object.keys(tools).map((name) => ({
      name,
      inputSchema: { type: 'object' },
      annotations: { readOnlyHint: name !== 'change' },
    })),
  }),
  'tools/call': async (params) => ({ content: [{ type: 'text', text: await tools[params.name](params) }] }),
};

createInterface({ input: process.stdin }).on('line', async (line) => {
  const { id, method, params, result } = JSON.parse(line);
  if (!method) onAnswer(result);
  else if (methods[method]) send({ id, result: await methods[method](params) });
  else if (id !== undefined) send({ id, error: { code: -32601, message: 'No such method' } });
});
