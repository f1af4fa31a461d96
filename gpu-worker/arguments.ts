import { existsSync } from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { messageOf, usageFailure } from '../lib/system/errors.ts';
import { readText } from '../lib/system/files.ts';
import { wholeNumber } from '../lib/system/whole-number.ts';
import { DEFAULT_PORT } from './api.ts';
import type { EngineSettings } from './recognition.ts';

interface Arguments extends Omit<EngineSettings, 'workingFolder'> {
  data: string;
  modelName: string;
  token: string;
  host: string;
  port: number;
}

const USAGE = `Usage: node transcriber.cjs --data DIR --model FILE --model-name NAME --token-file FILE
         [--onnx-runtime DIR] [--vad-model FILE] [--host 127.0.0.1] [--port ${DEFAULT_PORT}] [--no-gpu] [--resident]`;

const TEXT = { type: 'string' } as const;
const OPTIONS = {
  data: TEXT,
  model: TEXT,
  'model-name': TEXT,
  'onnx-runtime': TEXT,
  'vad-model': TEXT,
  'token-file': TEXT,
  host: { ...TEXT, default: '127.0.0.1' },
  port: { ...TEXT, default: String(DEFAULT_PORT) },
  'no-gpu': { type: 'boolean' },
  resident: { type: 'boolean' },
} as const;

export function readArguments(args: string[]): Arguments {
  const values = parse(args);
  const required = (name: Exclude<keyof typeof OPTIONS, 'no-gpu' | 'resident'>): string => {
    if (values[name]) return values[name];
    throw usageFailure(`--${name} needs a value.`, USAGE);
  };
  const existing = (name: 'model' | 'onnx-runtime' | 'vad-model' | 'token-file'): string => {
    if (existsSync(required(name))) return path.resolve(required(name));
    throw usageFailure(`There is no ${required(name)}.`, `Check the path after --${name}.`);
  };
  const port = wholeNumber(required('port'), '--port', 0, 65_535);
  return {
    data: path.resolve(required('data')),
    model: existing('model'),
    modelName: required('model-name'),
    onnxRuntime: values['onnx-runtime'] === undefined ? undefined : existing('onnx-runtime'),
    vadModel: values['vad-model'] === undefined ? undefined : existing('vad-model'),
    token: readToken(existing('token-file')),
    host: required('host'),
    port,
    mayUseGpu: !values['no-gpu'],
    isResident: values.resident ?? false,
  };
}

function parse(args: string[]): ReturnType<typeof parseArgs<{ options: typeof OPTIONS }>>['values'] {
  try {
    return parseArgs({ args, options: OPTIONS }).values;
  } catch (error) {
    throw usageFailure(messageOf(error), USAGE);
  }
}

function readToken(file: string): string {
  const token = readText(file)?.trim() ?? '';
  if (/^[!-~]+$/.test(token)) return token;
  throw usageFailure(`${file} does not hold a token: one word of ASCII.`, 'Write one with `openssl rand -hex 32`.');
}
