import type { Message } from '../../codex/rpc.ts';

/** A way for some of Codex's requests other than straight to the workspace. There is one for each connection. */
export interface Detour {
  /** Whether it has taken the request, which it then answers or passes on. */
  take(request: Message): boolean;
  close?(): void;
}

export interface DetourEnds {
  /** Sends Codex a reply or an event. */
  toCodex: (message: Message) => void;
  /** Sends a request on, through the filter. */
  toWorkspace: (request: Message) => void;
}

export type OpenDetour = (ends: DetourEnds) => Detour;
