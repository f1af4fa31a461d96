import { fetchText } from '../../http/download.ts';
import { onHub } from '../../http/hub.ts';
import { caller } from '../../system/caller.ts';
import { digestOf } from '../../system/digest.ts';
import { Failure, hasCode, messageOf } from '../../system/errors.ts';
import { type Fields, objectsOf, parseObject } from '../../system/fields.ts';
import { readText, writeAtomically } from '../../system/files.ts';
import { ifPossible } from '../../system/if-possible.ts';
import { cachePath, hostPath } from '../../system/paths.ts';

export interface TokenizerFiles {
  tokenizer: Fields;
  settings: Fields;
  template: string;
}

/** Where the tokenizer comes from: the user's folder, else the model that the service's `config` names. */
export interface TokenizerSource {
  modelPath?: string | undefined;
  config: Fields;
}

const FOLDER_FIX = "Give --model-path a folder with the model's tokenizer.json and chat template.";
const NAMES = ['tokenizer.json', 'tokenizer_config.json', 'chat_template.jinja'];
const MODEL_NAME = /^(\w[\w.-]*\/)?\w[\w.-]*$/;
const DOWNLOAD_MS = 30 * 60_000;

/** Hands the files to `build`. A download is kept only once `build` has accepted it. */
export async function withTokenizerFiles<Result>(
  { modelPath, config }: TokenizerSource,
  build: (files: TokenizerFiles) => Result,
  signal?: AbortSignal,
): Promise<Result> {
  const buildFrom = (origin: string, texts: (string | undefined)[]): Result => {
    try {
      return build(parseFiles(texts));
    } catch (cause) {
      const message = `Cannot use the tokenizer of ${origin}: ${messageOf(cause)}`;
      throw new Failure('bad-tokenizer', message, { fix: FOLDER_FIX, cause });
    }
  };
  if (modelPath) {
    const texts = NAMES.map((name) => readText(hostPath(modelPath, name)));
    return buildFrom(modelPath, texts);
  }

  const { model, revision } = hubNamesOf(config);
  const file = cachePath('tokenizers', `v1-${digestOf([model, revision])}.json`);
  const saved = readText(file);
  // A damaged copy is replaced.
  const cached = saved && ifPossible(() => buildFrom(model, JSON.parse(saved) as string[]));
  if (cached) return cached;
  const texts = await Promise.all(NAMES.map((name) => fetchFile(model, revision, name, signal)));
  const result = buildFrom(`${model} at ${revision}`, texts);
  // Without a cache, the next start only fetches the files again.
  ifPossible(() => writeAtomically(file, JSON.stringify(texts)));
  return result;
}

function hubNamesOf({ target_model: model, target_revision: given }: Fields): { model: string; revision: string } {
  const revision = given ?? 'main';
  const isRevision = typeof revision === 'string' && /[^.]/.test(revision);
  if (typeof model === 'string' && MODEL_NAME.test(model) && isRevision) return { model, revision };
  const named = `${JSON.stringify(model ?? null)} at ${JSON.stringify(revision)}`;
  throw new Failure('bad-tokenizer', `The service's model, ${named}, is not a name on Hugging Face.`, {
    fix: FOLDER_FIX,
  });
}

async function fetchFile(model: string, revision: string, name: string, signal?: AbortSignal): Promise<string> {
  const token = caller().env.HF_TOKEN?.trim();
  const headers: Record<string, string> = token ? { authorization: `Bearer ${token}` } : {};
  try {
    const resource = onHub(`${model}/resolve/${encodeURIComponent(revision)}/${name}`);
    return await fetchText({ ...resource, headers, signal }, DOWNLOAD_MS);
  } catch (cause) {
    if (hasCode(cause, 'not-found')) return '';
    if (!hasCode(cause, 'network')) throw cause;
    const fix = 'Check your connection, HF_ENDPOINT and, for a private model, HF_TOKEN, or give --model-path.';
    throw new Failure('network', messageOf(cause), { fix, cause });
  }
}

function parseFiles([tokenizerText, settingsText, templateText]: (string | undefined)[]): TokenizerFiles {
  if (!tokenizerText) throw new Error('there is no tokenizer.json.');
  const settings = parseJsonFile('tokenizer_config.json', settingsText || '{}');
  const named = objectsOf(settings.chat_template);
  const choices = ['tool_use', 'default'].map((wanted) => named.find(({ name }) => name === wanted)?.template);
  const template = [templateText, settings.chat_template, ...choices].find((one) => one && typeof one === 'string');
  if (typeof template !== 'string') {
    throw new Error('there is no chat_template.jinja, and no chat_template in tokenizer_config.json.');
  }
  return { tokenizer: parseJsonFile('tokenizer.json', tokenizerText), settings, template };
}

function parseJsonFile(name: string, text: string): Fields {
  if (text.startsWith('version https://git-lfs'))
    throw new Error(`${name} is a Git LFS pointer; run \`git lfs pull\`.`);
  const value = parseObject(text);
  if (value) return value;
  throw new Error(`${name} is not a JSON object.`);
}
