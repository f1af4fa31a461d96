import type { ChatFormat } from './chat-format.ts';
import type { ServiceInfo } from './service-info.ts';
import type { Service } from './service.ts';

/** The model behind the provider, and what all its conversations share. */
export interface Actor {
  service: Service;
  info: ServiceInfo;
  format: ChatFormat;
  /** A digest of `info.identity`. */
  identity: string;
  isTraining: boolean;
  /** Handles that the service has said it does not know. Not saved: its database may come back. */
  lost: Set<string>;
  /** Reaches the user. A message is given once for each `subject`. */
  warn(message: string, subject?: string): void;
  /** Aborts when the provider closes. */
  closed: AbortSignal;
}

/** GLM's checkpoint takes no images and no branches. */
export function isGlm({ config }: ServiceInfo): boolean {
  return config.schema === 'remory_glm53_local_evaluation_v1';
}
