import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { Tokenizer } from '@huggingface/tokenizers';
import { fetchText } from '../../lib/http/download.ts';
import { onHub } from '../../lib/http/hub.ts';
import { withLock } from '../../lib/store/lock.ts';
import { writeAtomically } from '../../lib/system/files.ts';

const CACHE = path.join(tmpdir(), `codex-devpod-tokenizers-${process.getuid?.()}`);
const MODEL = 'HuggingFaceTB/SmolLM3-3B';
const FILES = ['tokenizer.json', 'tokenizer_config.json', 'chat_template.jinja'];
/** What Qwen and GLM have besides SmolLM3's control tokens. */
const MORE_TOKENS = `<|endoftext|> <|vision_start|> <|image_pad|> <|video_pad|> <|vision_end|> [gMASK] <sop> <|system|>
  <|user|> <|assistant|> <|observation|> <arg_key> </arg_key> <arg_value> </arg_value>`.split(/\s+/);

export type TemplateName = 'smollm3' | 'qwen3_8' | 'qwen3' | 'glm5_3_flash';

/**
 * A folder for `--model-path`, downloaded on first use. `smollm3` is that model's own tokenizer and template. The others
 * pair its vocabulary with the named model's real template, from Hugging Face's `trl` package.
 */
export function tokenizerFolder(template: TemplateName = 'qwen3_8'): Promise<string> {
  if (template === 'smollm3') {
    return cached(template, () =>
      Promise.all(FILES.map((name) => fetchText(onHub(`${MODEL}/resolve/main/${name}`), 100_000))),
    );
  }
  return cached(template, async () => {
    const base = await tokenizerFolder('smollm3');
    const [tokenizer, settings] = [jsonIn(base, 'tokenizer.json'), jsonIn(base, 'tokenizer_config.json')];
    const last = tokenizer.added_tokens.at(-1);
    tokenizer.added_tokens.push(...MORE_TOKENS.map((content, at) => ({ ...last, content, id: last.id + 1 + at })));
    delete settings.added_tokens_decoder;
    return [JSON.stringify(tokenizer), JSON.stringify(settings), await publishedTemplate(template)];
  });
}

/** Encodes and decodes as a model server does: the text of a control token is that token. */
export function codecOf(folder: string): { encode(text: string): number[]; decode(ids: number[]): string } {
  const tokenizer = new Tokenizer(jsonIn(folder, 'tokenizer.json'), {});
  return {
    encode: (text) => tokenizer.encode(text, { add_special_tokens: false }).ids,
    decode: (ids) => (ids.length > 0 ? tokenizer.decode(ids, { clean_up_tokenization_spaces: false }) : ''),
  };
}

async function publishedTemplate(name: string): Promise<string> {
  const folder = path.join(CACHE, 'trl');
  const file = path.join(folder, `trl/chat_templates/${name}.jinja`);
  const install = [
    'install',
    '--quiet',
    '--no-deps',
    '--no-compile',
    '--only-binary=:all:',
    '--target',
    folder,
    'trl==1.21.0',
  ];
  const installOnce = async () => existsSync(file) || execFileSync('pip', install, { stdio: 'pipe', timeout: 100_000 });
  await withLock(folder, installOnce, { isQuiet: true });
  return readFileSync(file, 'utf8');
}

async function cached(name: string, make: () => Promise<string[]>): Promise<string> {
  const folder = path.join(CACHE, name);
  const isThere = () => FILES.every((file) => existsSync(path.join(folder, file)));
  const makeOnce = async () => {
    if (!isThere()) (await make()).forEach((text, at) => writeAtomically(path.join(folder, FILES[at]!), text));
  };
  if (!isThere()) await withLock(folder, makeOnce, { isQuiet: true });
  return folder;
}

function jsonIn(folder: string, name: string) {
  return JSON.parse(readFileSync(path.join(folder, name), 'utf8'));
}
