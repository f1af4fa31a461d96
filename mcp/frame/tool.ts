import type { z } from 'zod';
import type { Need } from '../../lib/access/credential-store.ts';
import type { Launch } from '../../lib/runs/run.ts';
import type { Cleanup } from '../../lib/system/cleanup.ts';
import type { Fields } from '../../lib/system/fields.ts';
import type { Place, WorkspaceFiles } from './workspace-files.ts';

/** The session that packs serve. */
export interface ToolSession {
  workspace: { key: string; name: string };
  /** Ours, by option name. */
  settings: Fields;
  /** For a workspace that is opened on demand. If that fails, `placeOf` says why. */
  openFiles?(): Promise<unknown>;
  /** Throws if the caller may not use the workspace's files. */
  placeOf(caller: Caller): Place;
  /** The host's folders that the agent can write to. */
  hostFolders(): string[];
  /** Throws if the caller's permissions cannot be handed on. */
  authorityOf(caller: Caller): Authority;
  /** Those that `--allow-tool` names. */
  allowedTools: string[];
  ask(question: string, call: Call): Promise<Answer>;
  cleanup: Cleanup;
}

export type Answer = 'yes' | 'no' | 'unattended';

/** What an agent may hand on to later runs. */
export interface Authority {
  /** All that it has, and no more. */
  launch: Launch;
  /** Another launch, made to stay within the agent's for good. Throws if it has more. */
  takeOver(launch: Launch): Launch;
}

/** Codex gives these for the calling turn. The model has no say in them. */
export interface Caller {
  conversationId: string | undefined;
  sandbox: string | undefined;
}

export interface Call extends Caller {
  tool: string;
  input: Fields;
  files: WorkspaceFiles;
  /** The call was cancelled, or the session has ended. */
  signal: AbortSignal;
}

export interface Tool<Input extends z.ZodObject = z.ZodObject> {
  name: string;
  /** For a model: what it does, when to use it, and what it gives. */
  description: string;
  input: Input;
  /**
   * `changes` can be undone and reaches no one else. `sends` also covers sharing, and acting on a device or on the host.
   * `destroys` loses something. The last two need the user's approval.
   */
  effect: 'reads' | 'changes' | 'sends' | 'destroys';
  /** Its result holds text from outside, such as mail or a web page, and is marked as that. */
  isUntrusted?: boolean;
  /** What the question for approval shows beside the input, such as whom an id stands for. */
  preview?(input: z.output<Input>, call: Call): Promise<Fields>;
  /** The model gets the result as JSON, or a `Failure`'s message and fix. */
  run(input: z.output<Input>, call: Call): Fields | Promise<Fields>;
}

/** What a pack's folder exports from pack.ts. */
export interface PackModule {
  /** Called once for a session. It opens nothing until a tool runs. */
  makeTools(session: ToolSession): Tool[];
  setup?: Setup;
}

/** For `tools auth` and `tools check`. */
export interface Setup {
  needs?: Need[];
  /** What else it lacks, such as a program or a sign-in. It makes no call that costs money. */
  check?(settings: Fields): Lack[] | Promise<Lack[]>;
  /** Signs in or pairs, with the user at the terminal, once the needs are met. */
  authorize?(signal: AbortSignal): Promise<void>;
  /** The names under which `authorize` stores what it gets. */
  stores?: string[];
}

export interface Lack {
  problem: string;
  fix: string;
  /** Only some of its tools need it. */
  isOptional?: boolean;
}

/** Gives `run` the type of its schema. */
export function tool<Input extends z.ZodObject>(definition: Tool<Input>): Tool {
  return definition;
}
