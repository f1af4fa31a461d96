import { jsonOf, send } from '../../http/request.ts';
import { caller } from '../../system/caller.ts';
import { Failure } from '../../system/errors.ts';
import { type Fields, fieldsOf, objectsOf } from '../../system/fields.ts';

const KEY_VARIABLE = 'OSS_API_KEY';
const ASK_MS = 5000;
const LOAD_MS = 10 * 60_000;

/** What a server says about a model. A field is undefined if the server does not say. */
export interface LocalModel {
  name: string;
  hasTools?: boolean;
  canThink?: boolean;
  takesImages?: boolean;
  /** Ollama runs such a model in its cloud, so it is used only if the user names it. */
  isHosted?: boolean;
}

export interface ModelServer {
  title: string;
  /** The address without `/v1`. */
  url: string;
  version?: string;
  models: LocalModel[];
  /** Whether the server describes tools in words to a model that was not trained for them. */
  hasToolFallback?: boolean;
  /** The reasoning efforts that the server accepts, if it refuses others. */
  efforts?: string[];
  /** The model's context size as it runs, which can be far below what it was trained on. This may load the model. */
  contextOf(model: string): Promise<number | undefined>;
  advice: { getModel(name: string): string; moreContext: string };
}

/** Tells the kind of server by its answers. Fails with the code `network` if the server is down. */
export async function inspectServer(url: string): Promise<ModelServer> {
  const { version } = await ask(url, '/api/version');
  if (typeof version === 'string') return ollama(url, version);
  const { models } = await ask(url, '/api/v1/models');
  return objectsOf(models).some(({ key }) => key) ? lmStudio(url, objectsOf(models)) : otherServer(url);
}

export function authorization(): string | undefined {
  const key = caller().env[KEY_VARIABLE]?.trim();
  return key ? `Bearer ${key}` : undefined;
}

async function ollama(url: string, version: string): Promise<ModelServer> {
  const describe = async ({ name, remote_host }: Fields): Promise<LocalModel> => {
    const { capabilities } = await ask(url, '/api/show', { model: name });
    const has = (capability: string): boolean | undefined =>
      Array.isArray(capabilities) ? capabilities.includes(capability) : undefined;
    const abilities = { hasTools: has('tools'), canThink: has('thinking'), takesImages: has('vision') };
    return { name: String(name), ...abilities, isHosted: Boolean(remote_host) };
  };
  return {
    title: 'Ollama',
    url,
    version,
    efforts: ['none', 'low', 'medium', 'high'],
    models: await Promise.all(objectsOf((await ask(url, '/api/tags')).models).map(describe)),
    async contextOf(model) {
      // Without a prompt this only loads the model. Ollama picks the size then, and silently cuts a longer prompt.
      const { error } = await ask(url, '/api/generate', { model }, LOAD_MS);
      const fix = 'Free some memory, or choose another --model.';
      if (error) throw new Failure('local-model', `Ollama cannot load ${model}: ${String(error)}`, { fix });
      return numberOf(objectsOf((await ask(url, '/api/ps')).models).find(({ name }) => name === model)?.context_length);
    },
    advice: {
      getModel: (name) => `Run \`ollama pull ${name}\``,
      moreContext: "Start Ollama with OLLAMA_CONTEXT_LENGTH=32768, or raise the context length in its app's settings.",
    },
  };
}

function lmStudio(url: string, listed: Fields[]): ModelServer {
  const instancesOf = (model: string): Fields[] => objectsOf(listed.find(({ key }) => key === model)?.loaded_instances);
  return {
    title: 'LM Studio',
    url,
    models: listed
      .filter(({ type }) => type === 'llm')
      .map(({ key, capabilities }) => ({
        name: String(key),
        hasTools: flagOf(capabilities, 'trained_for_tool_use'),
        takesImages: flagOf(capabilities, 'vision'),
      })),
    hasToolFallback: true,
    async contextOf(model) {
      // Only a loaded model has a size, and the first request would load it with one that may be too small.
      const load = (): Promise<Fields> => ask(url, '/api/v1/models/load', { model, echo_load_config: true }, LOAD_MS);
      return numberOf(fieldsOf(instancesOf(model)[0]?.config ?? (await load()).load_config).context_length);
    },
    advice: {
      getModel: (name) => `Run \`lms get ${name}\``,
      moreContext: 'Load it again, with `lms load --context-length 32768`.',
    },
  };
}

/** `/props` and `meta` are llama.cpp's, and `max_model_len` is vLLM's. */
async function otherServer(url: string): Promise<ModelServer> {
  const [{ data }, properties] = await Promise.all([ask(url, '/v1/models'), ask(url, '/props')]);
  if (!Array.isArray(data)) {
    const fix = 'Check the address. If the server is still loading its model, wait for that.';
    throw new Failure('local-model', `${url} lists no models at /v1/models.`, { fix });
  }
  const hasTools = flagOf(properties.chat_template_caps, 'supports_tools');
  const takesImages = flagOf(properties.modalities, 'vision');
  return {
    title: 'The model server',
    url,
    models: objectsOf(data).map(({ id }) => ({ name: String(id), hasTools, takesImages })),
    contextOf(model) {
      const { meta, max_model_len } = fieldsOf(objectsOf(data).find(({ id }) => id === model));
      return Promise.resolve(numberOf(fieldsOf(meta).n_ctx ?? max_model_len));
    },
    advice: {
      getModel: (name) => `Start the server with ${name}`,
      moreContext: 'Start the server with more, as in `llama-server --ctx-size 32768`.',
    },
  };
}

/** A route that this kind of server lacks gives no fields. */
async function ask(url: string, route: string, json?: Fields, timeoutMs = ASK_MS): Promise<Fields> {
  const response = await send({
    service: `The model server at ${url}`,
    url: url + route,
    method: json ? 'POST' : 'GET',
    json,
    timeoutMs,
    headers: { authorization: authorization() },
    isRepeatable: false,
    signal: new AbortController().signal,
  });
  if (response.status !== 401 && response.status !== 403) return fieldsOf(jsonOf(response));
  throw new Failure('local-model', `The model server at ${url} wants a key.`, { fix: `Set ${KEY_VARIABLE} to it.` });
}

function numberOf(value: unknown): number | undefined {
  return typeof value === 'number' && value > 0 ? value : undefined;
}

function flagOf(fields: unknown, name: string): boolean | undefined {
  const value = fieldsOf(fields)[name];
  return typeof value === 'boolean' ? value : undefined;
}
