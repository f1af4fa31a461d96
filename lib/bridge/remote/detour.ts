import type { Message } from '../../codex/rpc.ts';

/** Handles requests of Codex's that must not go straight to the workspace. Each connection has its own detours. */
export interface Detour {
  /** Whether the detour takes the request. It must then answer it or pass it on. */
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
