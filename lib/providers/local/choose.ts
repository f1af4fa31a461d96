import semver from 'semver';
import { note, warn } from '../../system/dialog.ts';
import { Failure, hasCode, usageFailure } from '../../system/errors.ts';
import { addressesOf } from './address.ts';
import { inspectServer, type LocalModel, type ModelServer } from './servers.ts';

/** The first version with the Responses API. */
const OLDEST_OLLAMA = '0.13.4';
/** Codex's own default model, as Ollama and LM Studio name it. */
const USUAL_MODELS = ['gpt-oss:20b', 'openai/gpt-oss-20b'];
/** Codex's instructions and tools take about 10,000. */
const FEWEST_TOKENS = 16_000;
const QUIET_MS = 700;

interface LocalModelOptions {
  url?: string;
  /** Codex's `--local-provider`. */
  kind?: string;
  model?: string;
}

export interface LocalChoice extends Pick<LocalModel, 'canThink' | 'takesImages'>, Pick<ModelServer, 'efforts'> {
  url: string;
  model: string;
  contextTokens: number | undefined;
}

/** Finds the server and model, and fails unless Codex can work with them. */
export async function chooseLocalModel(options: LocalModelOptions): Promise<LocalChoice> {
  const server = await findServer(addressesOf(options.url, options.kind));
  const { title, url, version = '', efforts, advice } = server;
  // A build from source calls itself 0.0.0.
  if (semver.satisfies(version, `>0.0.0 <${OLDEST_OLLAMA}`))
    throw new Failure('local-model', `${title} ${version} is too old.`, {
      fix: `Update it to ${OLDEST_OLLAMA} or later.`,
    });
  const { name: model, canThink, takesImages } = pickModel(server, options.model?.trim());
  const waiting = setTimeout(() => note(`${title} is loading ${model}`), QUIET_MS);
  const contextTokens = await server.contextOf(model).finally(() => clearTimeout(waiting));
  if (contextTokens === undefined || contextTokens >= FEWEST_TOKENS)
    return { url, model, contextTokens, canThink, takesImages, efforts };
  const message = `${title} runs ${model} with a context of ${contextTokens} tokens, and Codex needs ${FEWEST_TOKENS}.`;
  throw new Failure('local-model', message, { fix: advice.moreContext });
}

async function findServer(addresses: string[]): Promise<ModelServer> {
  for (const address of addresses) {
    try {
      return await inspectServer(address);
    } catch (error) {
      if (!hasCode(error, 'network')) throw error;
    }
  }
  throw new Failure('local-model', `No model server answers at ${addresses.join(' or ')}.`, {
    fix: 'Start it, as with `ollama serve` or `lms server start`, or give its address with --oss-server-url.',
  });
}

function pickModel(
  { title, url, models, hasToolFallback, advice }: ModelServer,
  wanted: string | undefined,
): LocalModel {
  const usable = models.filter(({ hasTools, isHosted }) => hasTools !== false && !isHosted);
  const choices = `with --model: ${usable.map(({ name }) => name).join(', ')}`;
  const fail = (message: string, name = USUAL_MODELS[0] as string): never => {
    const fix = `${advice.getModel(name)}${usable.length > 0 ? `, or choose ${choices}` : ''}.`;
    throw new Failure('local-model', message, { fix });
  };
  if (!wanted) {
    const usual = usable.length === 1 ? usable[0] : usable.find(({ name }) => USUAL_MODELS.includes(name));
    if (usual) return usual;
    if (usable.length === 0) return fail(`${title} at ${url} has no model that supports tools, which Codex needs.`);
    throw usageFailure(`${title} has several models.`, `Choose ${choices}.`);
  }
  const spellings = [wanted, `${wanted}:latest`].map((name) => name.toLowerCase());
  const model = models.find(({ name }) => spellings.includes(name.toLowerCase()));
  if (!model) return fail(`${title} at ${url} has no model ${wanted}.`, wanted);
  if (model.hasTools !== false) return model;
  if (!hasToolFallback) return fail(`${model.name} does not support tools, which Codex needs.`);
  warn(`${model.name} was not trained to use tools. ${title} describes them to it in words, and its calls may fail.`);
  return model;
}
