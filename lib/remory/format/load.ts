import { Failure, messageOf } from '../../system/errors.ts';
import type { ChatFormat, Preamble } from '../chat-format.ts';
import { type TokenizerFiles, type TokenizerSource, withTokenizerFiles } from './files.ts';
import { cuttingLead, historyEncoder, QUESTION } from './history.ts';
import { TokenMemo } from './memo.ts';
import { messagesOf, systemMessageOf } from './messages.ts';
import { Reader, THINK_START } from './reader.ts';
import { compileChatTemplate } from './template.ts';
import { toolsOf } from './tools.ts';
import { Vocabulary } from './vocabulary.ts';

const PREFIX_MEMO_TOKENS = 1_000_000;

export function loadChatFormat(source: TokenizerSource, signal?: AbortSignal): Promise<ChatFormat> {
  return withTokenizerFiles(source, formatOf, signal);
}

function formatOf(files: TokenizerFiles): ChatFormat {
  const render = compileChatTemplate(files);
  const vocabulary = new Vocabulary(files);
  const { shield } = vocabulary;
  const prefixes = new TokenMemo(PREFIX_MEMO_TOKENS);

  const afterLead = cuttingLead(render);
  const encodeHistory = historyEncoder(afterLead, vocabulary);
  const question = afterLead([QUESTION]);
  const opening = afterLead([], { add_generation_prompt: true });
  // Only at a control token can the parts be tokenized apart, and give the same tokens as the whole.
  if (!vocabulary.startsWithControl(question) || !vocabulary.startsWithControl(opening)) {
    throw new Error('its chat template does not begin each turn with a control token.');
  }

  function prefixOf(preamble: Preamble): number[] {
    const tools = [...toolsOf(preamble.tools).values()].map((tool) => ({
      type: 'function',
      function: tool.definition,
    }));
    const variables = tools.length > 0 ? { tools: shield.json(JSON.stringify(tools)) } : {};
    const whole = render([systemMessageOf(preamble, shield), QUESTION], variables);
    if (!whole.endsWith(question)) throw new Error('it does not put the instructions and tools before the first turn.');
    return vocabulary.encodePrompt(whole.slice(0, -question.length));
  }

  return {
    opening: vocabulary.encodePrompt(opening),
    prefixOf: (preamble) => explained(() => [...prefixes.get(JSON.stringify(preamble), () => prefixOf(preamble))]),
    historyOf: (items) => explained(() => encodeHistory(messagesOf(items, shield))),
    encodeText: (text) => vocabulary.encodeText(text),
    imagePrompt(text) {
      const content = [{ type: 'image' }, { type: 'text', text: vocabulary.defuse(text) }];
      return explained(() =>
        render([{ role: 'user', content }], { add_generation_prompt: true, enable_thinking: false }),
      );
    },
    readerFor: ({ tools }, onDelta) => new Reader(toolsOf(tools), opening.trimEnd().endsWith(THINK_START), onDelta),
  };
}

function explained<Result>(write: () => Result): Result {
  try {
    return write();
  } catch (cause) {
    if (cause instanceof Failure) throw cause;
    throw new Failure('bad-request', `The model's chat template cannot write this conversation: ${messageOf(cause)}`, {
      fix: "Check that the tokenizer is that of the service's model.",
      cause,
    });
  }
}
