import type { Provider } from '../bridge/bridge.ts';
import { modelCatalog } from '../providers/catalog.ts';
import { serveResponses, writingEvents } from '../providers/responses-server.ts';
import type { HostCodex } from '../provision/host-codex.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { warn } from '../system/dialog.ts';
import { Failure } from '../system/errors.ts';
import { withoutRepeats } from '../system/without-repeats.ts';
import { loadChatFormat } from './format/load.ts';
import { isGlm, type RemoryModel } from './model.ts';
import { respond } from './respond.ts';
import { fetchInfo, type ServiceInfo, serviceUrl, WORK_MS } from './service.ts';
import { keyOf, memoryOwner } from './store.ts';

const NAME = 'remory';
/** Codex's own prompt takes about 10,000, and compaction starts at 70%. */
const LEAST_CONTEXT_TOKENS = 20_000;

export interface RemoryOptions {
  url: string;
  modelPath?: string;
  onlineTraining?: boolean;
  hostCodex: () => Promise<HostCodex>;
}

/** Puts a Responses provider in front of a Remory service. A service that cannot work with Codex fails here. */
export async function serveRemory(options: RemoryOptions, cleanup: Cleanup): Promise<Provider> {
  const { modelPath, onlineTraining: isTraining = false } = options;
  const url = serviceUrl(options.url);
  const closing = new AbortController();
  cleanup.add(() => closing.abort());
  const info = await fetchInfo(url, closing.signal);
  checkService(url, info, isTraining);
  const [catalog, format, owner] = await Promise.all([
    options.hostCodex().then((codex) => catalogOf(codex, info)),
    loadChatFormat({ modelPath, config: info.config }, closing.signal),
    memoryOwner(),
  ]);
  const model: RemoryModel = {
    service: { url, owner },
    info,
    format,
    identity: keyOf(info.identity),
    isTraining,
    lost: new Set(),
    closed: closing.signal,
    warn: withoutRepeats(warn),
  };
  const description = {
    id: NAME,
    entry: {
      name: 'Remory',
      request_max_retries: 0,
      stream_max_retries: 2,
      stream_idle_timeout_ms: WORK_MS,
      // Without this capability Codex writes its own summary, and no memory is made.
      'capabilities.remote_compaction': 'v2',
    },
    settings: { model: NAME, model_catalog_json: catalog, web_search: 'disabled' },
  };
  const handler = writingEvents((request, writer) => respond(model, request, writer));
  const provider = await serveResponses(description, handler);
  cleanup.add(provider.close);
  return provider;
}

function checkService(url: string, info: ServiceInfo, isTraining: boolean): void {
  if (info.context_limit < LEAST_CONTEXT_TOKENS) {
    const message = `The Remory service at ${url} has a context of ${info.context_limit} tokens, too few for Codex.`;
    throw new Failure('remory-context', message, { fix: 'Start it with --context-limit 32768 or more.' });
  }
  if (isTraining && !info.online_training) {
    throw new Failure('remory-training', `The Remory service at ${url} does not collect samples for training.`, {
      fix: 'Start it with --online-training-dir, or pass --no-online-training.',
    });
  }
}

function catalogOf(codex: HostCodex, info: ServiceInfo): Promise<string> {
  const { context_limit: limit } = info;
  return modelCatalog(codex, {
    slug: NAME,
    contextTokens: limit,
    max_context_window: limit,
    effective_context_window_percent: 100,
    // The rest is room for one more answer, its tools' output and the summary.
    auto_compact_token_limit: Math.floor(limit * 0.7),
    input_modalities: isGlm(info) ? ['text'] : ['text', 'image'],
    multi_agent_version: 'v1',
  });
}
