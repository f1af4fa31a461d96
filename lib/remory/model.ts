import type { ChatFormat } from './chat-format.ts';
import type { RemoryService, ServiceInfo } from './service.ts';

/** The model behind the provider, and what all its conversations share. */
export interface RemoryModel {
  service: RemoryService;
  info: ServiceInfo;
  format: ChatFormat;
  /** A digest of `info.identity`. */
  identity: string;
  isTraining: boolean;
  /** The handles of memories that the service has lost. They are not saved, since its database may come back. */
  lost: Set<string>;
  /** Warns the user, once for each message and `subject`. */
  warn(message: string, subject?: string): void;
  /** Aborts when the provider closes. */
  closed: AbortSignal;
}

/** GLM's checkpoint takes no images and no branches. */
export function isGlm({ config }: ServiceInfo): boolean {
  return config.schema === 'remory_glm53_local_evaluation_v1';
}
