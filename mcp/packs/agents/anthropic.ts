import type { Anthropic, ClientOptions } from '@anthropic-ai/sdk';
import { askToAuthorize, type Need, requiredValue, valueOf } from '../../../lib/access/credential-store.ts';
import { fetchThrough, statusFailure } from '../../../lib/http/request.ts';
import { caller } from '../../../lib/system/caller.ts';
import { Failure } from '../../../lib/system/errors.ts';
import { endpointNeed, optionalNeed } from '../../frame/needs.ts';

export const ANTHROPIC_KEY: Need = {
  name: 'ANTHROPIC_API_KEY',
  describe: "An API key from Anthropic's console",
  isSecret: true,
};
const ANTHROPIC_URL = endpointNeed('ANTHROPIC_BASE_URL', "Anthropic's API", 'https://api.anthropic.com');
export const CHAT_MODEL = optionalNeed('AGENT_CHAT_MODEL', 'The model to consult, if not the newest Sonnet');
export const RECOMMENDER_MODEL = optionalNeed('TOOL_RECOMMENDER_MODEL', 'Another model for recommend_tool');

export const ANTHROPIC_NEEDS = [ANTHROPIC_KEY, CHAT_MODEL, RECOMMENDER_MODEL, ANTHROPIC_URL];
const ANSWER_MS = 10 * 60_000;
const MOST_MODELS = 1000;

export interface Question {
  prompt: string;
  system?: string;
  model?: string;
  max_tokens: number;
}

export interface Completion {
  text: string;
  model: string;
  stop_reason: string | null;
  usage: { input_tokens: number; output_tokens: number };
}

/** Asks one question. The request is never retried, since a second attempt would be billed again. */
export async function consult(question: Question, signal: AbortSignal): Promise<Completion> {
  const { prompt, system, max_tokens } = question;
  const wanted = question.model ?? valueOf(CHAT_MODEL) ?? defaultAmong(await liveModels(signal));
  if (!wanted)
    throw new Failure('no-model', 'Anthropic lists no active model for this key.', { fix: 'Name a `model`.' });
  const { content, model, stop_reason, usage } = await withClient(ANSWER_MS, signal, ({ messages }) =>
    messages.create({ model: wanted, max_tokens, system, messages: [{ role: 'user', content: prompt }] }),
  );
  const text = content.map((block) => (block.type === 'text' ? block.text : '')).join('');
  const { input_tokens, output_tokens } = usage;
  if (text) return { text, model, stop_reason, usage: { input_tokens, output_tokens } };
  throw new Failure('no-answer', `${model} stopped without an answer (${stop_reason}).`, {
    fix: stop_reason === 'max_tokens' ? 'Its thinking counts too: raise `max_tokens`.' : 'Reword the question.',
  });
}

/** The key's models, newest first. */
export function liveModels(signal: AbortSignal): Promise<Anthropic.ModelInfo[]> {
  return withClient(30_000, signal, async (client) => {
    const models = [];
    for await (const model of client.models.list({ limit: 100 })) if (models.push(model) === MOST_MODELS) break;
    return models;
  });
}

/** The newest Sonnet. A fixed id would be retired one day, and the newest of all could be a more expensive model. */
export function defaultAmong(models: Anthropic.ModelInfo[]): string | undefined {
  const active = models.filter(({ lifecycle }) => lifecycle !== 'deprecated' && lifecycle !== 'retired');
  return (active.find(({ line }) => line === 'sonnet') ?? active[0])?.id;
}

async function withClient<Result>(
  timeoutMs: number,
  signal: AbortSignal,
  use: (client: Anthropic) => Promise<Result>,
): Promise<Result> {
  const apiKey = requiredValue(ANTHROPIC_KEY, 'agents');
  const { Anthropic, APIError } = await import('@anthropic-ai/sdk');
  const client = new Anthropic({
    apiKey,
    baseURL: ANTHROPIC_URL.url(),
    maxRetries: 0,
    logLevel: 'off',
    openTelemetry: false,
    // Longer than our own timeout, which gives the better message.
    timeout: timeoutMs * 4,
    fetch: fetchThrough({ service: 'Anthropic', timeoutMs, signal }),
  });
  // The library takes these headers from this process's variables, and no option turns that off.
  (client as unknown as { _options: ClientOptions })._options.defaultHeaders = customHeaders();
  try {
    return await use(client);
  } catch (error) {
    signal.throwIfAborted();
    if (!(error instanceof APIError)) throw error;
    const { status, headers, apiMessage, cause } = error as InstanceType<typeof APIError>;
    if (!status) throw cause instanceof Failure ? cause : error;
    const response = { status, headers: Object.fromEntries(headers ?? []), body: undefined };
    const { code, message, fix } = statusFailure('Anthropic', response, apiMessage ?? undefined);
    const fixes: Record<number, string> = {
      401: askToAuthorize('agents'),
      404: 'Name a model that list_anthropic_models gives.',
    };
    throw new Failure(code, message, { fix: fixes[status] ?? fix, cause: error });
  }
}

function customHeaders(): Record<string, string> {
  const lines = caller().env.ANTHROPIC_CUSTOM_HEADERS?.matchAll(/^([^:\n]*):(.*)/gm) ?? [];
  return Object.fromEntries([...lines].map(([, name = '', value = '']) => [name.trim(), value.trim()]));
}
