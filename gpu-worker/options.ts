import { JOB_ID, LIMITS } from './api.ts';
import { languageCode } from './languages.ts';
import type { JobOptions } from './recognition.ts';
import { badRequest } from './refusals.ts';

const COMMON_FIELDS = ['model', 'language', 'prompt', 'temperature'];

/** Reads the fields that both ways of submitting share, and refuses any that neither they nor `routeFields` name. */
export function readOptions(fields: Map<string, string>, routeFields: string[], modelName: string): JobOptions {
  if (fields.has('callback_url')) {
    throw badRequest('This worker calls no callback_url.', 'Leave it out, and wait with GET /status/ID?wait=60.');
  }
  const known = [...COMMON_FIELDS, ...routeFields];
  const unknown = [...fields.keys()].find((name) => !known.includes(name));
  if (unknown !== undefined)
    throw badRequest(`The field ${unknown} is not supported.`, `Use only ${known.join(', ')}.`);

  const { model = modelName, language = 'auto', prompt = '', temperature = '0' } = Object.fromEntries(fields);
  if (![modelName.toLowerCase(), 'whisper-1'].includes(model.toLowerCase())) {
    const fix = `Leave out model, or start the worker with ${model}.`;
    throw badRequest(`The loaded model is ${modelName}, not ${model}.`, fix);
  }
  if (prompt.length > LIMITS.promptCharacters) {
    throw badRequest(`The prompt is longer than ${LIMITS.promptCharacters} characters.`, 'Keep the names and terms.');
  }
  if (!(Number(temperature) >= 0 && Number(temperature) <= 1)) {
    throw badRequest(`The temperature ${temperature} is out of range.`, 'Give a number from 0 to 1.');
  }
  return { language: readLanguage(language, modelName), prompt, temperature: Number(temperature) };
}

function readLanguage(text: string, modelName: string): string {
  if (text.toLowerCase() === 'auto') return 'auto';
  const code = languageCode(text);
  if (!code) throw badRequest(`Whisper knows no language ${text}.`, 'Give a code such as en or de, or auto.');
  if (code !== 'en' && /\.en\b/.test(modelName)) {
    throw badRequest(`The model ${modelName} knows only English.`, 'Start the worker with a model without `.en`.');
  }
  return code;
}

export function readJobId(text: string): string {
  if (JOB_ID.test(text)) return text;
  const fix = 'Use up to 100 letters, digits, dots, hyphens and underscores, starting with a letter or digit.';
  throw badRequest('That is not a valid job id.', fix);
}

export function readChoice<Choice extends string>(name: string, text: string, choices: readonly Choice[]): Choice {
  const choice = choices.find((candidate) => candidate === text.toLowerCase());
  if (choice) return choice;
  throw badRequest(`${name}=${text} is not supported.`, `Use ${choices.join(', ')}.`);
}

export function readWaitMs(text = '0'): number {
  if (Number(text) >= 0) return Math.ceil(Math.min(Number(text), LIMITS.waitSeconds) * 1000);
  throw badRequest(`wait=${text} is not a number of seconds.`, `Give one from 0 to ${LIMITS.waitSeconds}.`);
}
