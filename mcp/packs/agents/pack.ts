import { z } from 'zod';
import { valueOf } from '../../../lib/access/credential-store.ts';
import { listPage, pageOffset } from '../../frame/results.ts';
import { type OfferedTool, type PackHost, type PackSetup, type Tool, tool } from '../../frame/tool.ts';
import { ANTHROPIC_KEY, ANTHROPIC_NEEDS, CHAT_MODEL, consult, defaultAmong, liveModels } from './anthropic.ts';
import { planningTools } from './planning.ts';
import { longText, maxTokens, model, responseOf, tagged } from './questions.ts';

const MARKER = 'SUGGESTED_CALL:';
const SUGGEST = `If calling a function would help, end with a line that starts with ${MARKER} and gives the call.`;

const role = z.string().trim().min(1).max(20_000).describe('Who the model is to be: its system prompt.');
const name = z.string().trim().min(1).max(100);
const limits = { model, max_tokens: maxTokens };
const persona = { role: role.optional(), name: name.optional().describe('What the model is called.'), ...limits };

export const setup: PackSetup = { needs: ANTHROPIC_NEEDS };

export function makeTools(_host: PackHost, offered: OfferedTool[]): Tool[] {
  return [
    tool({
      name: 'check_with_agent',
      description: 'Asks Claude one question, for a second opinion. It sees only what you pass.',
      input: z.strictObject({
        prompt: longText,
        ...persona,
        suggest_function_call: z.boolean().default(false).describe('Also ask for a call to make next.'),
      }),
      effect: 'reads',
      isUntrusted: true,
      async run({ role, name, suggest_function_call: suggests, ...question }, { signal }) {
        const reply = await consult({ ...question, system: systemOf(name, role, suggests && SUGGEST) }, signal);
        const at = suggests ? reply.text.lastIndexOf(MARKER) : -1;
        if (at < 0) return { agent_name: name, ...responseOf(reply) };
        const [text, call] = [reply.text.slice(0, at).trim(), reply.text.slice(at + MARKER.length).trim()];
        return { agent_name: name, suggested_function_call: call, ...responseOf({ ...reply, text }) };
      },
    }),
    tool({
      name: 'chat_with_context',
      description: 'Asks Claude one question about a text that you pass, such as code or a log.',
      input: z.strictObject({ prompt: longText, context: longText, ...persona }),
      effect: 'reads',
      isUntrusted: true,
      async run({ prompt, context, role, name, ...rest }, { signal }) {
        const question = { prompt: tagged({ context, question: prompt }), system: systemOf(name, role), ...rest };
        return { agent_name: name, context_provided: true, ...responseOf(await consult(question, signal)) };
      },
    }),
    tool({
      name: 'agent_to_agent',
      description: 'Consults Claude once, as a specialist in the role that you describe.',
      input: z.strictObject({
        question: longText,
        to_agent_role: role,
        context: longText.optional(),
        from_agent_name: name.default('Agent'),
        to_agent_name: name.default('Expert'),
        ...limits,
      }),
      effect: 'reads',
      isUntrusted: true,
      async run({ question, context, to_agent_role: role, from_agent_name: from, to_agent_name: to, ...rest }, call) {
        const system = systemOf(to, role, `Another agent, ${from}, is consulting you.`);
        const reply = await consult({ prompt: tagged({ context, question }), system, ...rest }, call.signal);
        return { from_agent: from, to_agent: to, context_provided: Boolean(context), ...responseOf(reply) };
      },
    }),
    ...planningTools(offered),
    tool({
      name: 'list_anthropic_models',
      description: 'Lists the Claude models that the key can use now, newest first, and names the default.',
      input: z.strictObject({ offset: pageOffset }),
      effect: 'reads',
      async run({ offset }, { signal }) {
        const all = await liveModels(signal);
        const shown = all.map(({ id, display_name: name, lifecycle, max_tokens }) => ({
          id,
          name,
          lifecycle,
          max_tokens,
        }));
        return { default: valueOf(CHAT_MODEL) ?? defaultAmong(all), ...listPage('models', shown, offset) };
      },
    }),
    tool({
      name: 'check_env',
      description: 'Says whether an Anthropic key is set. Makes no request.',
      effect: 'reads',
      run: () => ({ key_set: Boolean(valueOf(ANTHROPIC_KEY)), model: valueOf(CHAT_MODEL) }),
    }),
    tool({
      name: 'say_hello',
      description: 'Tests the key and the connection with one short, billed call to Claude.',
      effect: 'reads',
      isUntrusted: true,
      run: async (_input, { signal }) =>
        responseOf(await consult({ prompt: 'Say hello in one short sentence.', max_tokens: 1024 }, signal)),
    }),
  ];
}

function systemOf(name: string | undefined, ...more: (string | false | undefined)[]): string | undefined {
  return [name && `Your name is ${name}.`, ...more].filter(Boolean).join('\n\n') || undefined;
}
