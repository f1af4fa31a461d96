import { createRequire } from 'node:module';
import path from 'node:path';
import type * as Onnx from 'onnxruntime-common';

export type OnnxRuntime = Pick<typeof Onnx, 'InferenceSession' | 'Tensor'>;

/** Loads `onnxruntime-node` from the `node_modules` in this folder. */
export function loadRuntime(folder: string): OnnxRuntime {
  return createRequire(path.join(folder, 'index.js'))('onnxruntime-node') as OnnxRuntime;
}
