import { z } from 'zod';
import type { Need } from '../../lib/access/credential-store.ts';
import type { Launch } from '../../lib/runs/run.ts';
import type { Settings } from '../../lib/settings/table.ts';
import type { Cleanup } from '../../lib/system/cleanup.ts';
import type { Fields } from '../../lib/system/fields.ts';
import type { FileAccess, WorkspaceFiles } from './workspace-files.ts';

/** What a session gives the packs that it serves. */
export interface PackHost {
  workspace: { key: string; name: string };
  settings: Settings;
  /** Opens a workspace that is opened only on demand. If that fails, `fileAccessOf` throws the reason. */
  openFiles?(): Promise<unknown>;
  /** Permissions belong to the origin's conversation. Throws if that turn may not use the workspace's files. */
  fileAccessOf(origin: CallOrigin): FileAccess;
  /** The host's folders that the agent can write to. */
  hostFolders(): string[];
  /** Throws if the calling turn's permissions cannot be handed on to a later run. */
  authorityOf(origin: CallOrigin): Authority;
  /** The tools that `--allow-tool` lets run without approval. */
  allowedTools: string[];
  ask(question: string, call: ToolCall): Promise<ApprovalAnswer>;
  /** Throws if the workspace's network gate would refuse this address. */
  checkUrl?: (url: URL) => Promise<void>;
  cleanup: Cleanup;
}

export type ApprovalAnswer = 'yes' | 'no' | 'unattended';

/** What an agent may hand on to later runs. */
export interface Authority {
  /** A launch with exactly the agent's own permissions. */
  launch: Launch;
  /** Gives `launch` with its permissions pinned within the agent's. Throws if it has more than the agent does. */
  takeOver(launch: Launch): Launch;
}

/** The turn that made a call. Codex reports these fields, so the model cannot choose them. */
export interface CallOrigin {
  conversationId: string | undefined;
  sandbox: string | undefined;
}

export interface ToolCall extends CallOrigin {
  tool: string;
  input: Fields;
  files: WorkspaceFiles;
  /** Aborts when the call is cancelled or the session ends. */
  signal: AbortSignal;
}

export interface Tool<Input extends z.ZodObject = z.ZodObject> {
  name: string;
  /** Tells the model what the tool does, when to use it and what it returns. */
  description: string;
  input: Input;
  /**
   * `changes` can be undone and reaches no one else. `sends` also covers sharing, and acting on a device or on the host.
   * `destroys` loses something. The last two need the user's approval.
   */
  effect: 'reads' | 'changes' | 'sends' | 'destroys';
  /** The result holds text from outside, such as mail or a web page, and is marked as untrusted. */
  isUntrusted?: boolean;
  /** Details that the approval question shows beside the input, such as the name behind an id. */
  preview?(input: z.output<Input>, call: ToolCall): Promise<Fields>;
  /** The model gets the result as JSON, or a `Failure`'s message and fix. */
  run(input: z.output<Input>, call: ToolCall): Fields | Promise<Fields>;
}

/** An entry of `tools/list`. */
export interface ListedTool {
  name: string;
  description: string;
  annotations?: { readOnlyHint: boolean; destructiveHint: boolean };
}

/** A tool that the session offers, with the name of its pack. */
export interface OfferedTool extends ListedTool {
  module?: string;
}

/** What is known of a pack without loading its code. */
export interface Pack {
  name: string;
  describe: string;
  /** The pack enforces limits of its own, so none of its tools asks for approval. */
  isPreapproved?: boolean;
  /** Some of the pack's tools use `call.files`, so the workspace has to be open. */
  usesFiles?: boolean;
  /** The pack's answer to `tools/list`. tests/mcp/catalog.test.ts writes it. */
  catalog(): Promise<ListedTool[]>;
  load(): Promise<PackModule>;
}

/** What a pack's folder exports from pack.ts. */
export interface PackModule {
  /** Called once for each session, so it holds that session's state. Open nothing here: wait until a tool runs. */
  makeTools(host: PackHost, offered: OfferedTool[]): Tool[];
  setup?: PackSetup;
}

/** What `tools auth` and `tools check` need to know about a pack. */
export interface PackSetup {
  needs?: Need[];
  /** Finds other problems, such as a missing program or sign-in. It must make no call that costs money. */
  check?(settings: Settings): SetupProblem[] | Promise<SetupProblem[]>;
  /** Signs in or pairs, with the user's help. Runs once every required credential is set. */
  authorize?(signal: AbortSignal): Promise<void>;
  /** The names under which `authorize` stores what it gets. */
  stores?: string[];
}

export interface SetupProblem {
  problem: string;
  fix: string;
  /** The problem affects only some of the pack's tools. */
  isOptional?: boolean;
}

/** One of the user's own MCP servers. It runs on the host, and Codex talks to it directly. */
export interface UserServer {
  name: string;
  /** The file that defines the server. */
  source: string;
  /** The server's entry in Codex's `mcp_servers`. */
  settings: Fields & { command?: string; args?: string[]; cwd?: string };
}

/** Infers the type of `run`'s input from the schema. A tool without parameters leaves `input` out. */
export function tool<Input extends z.ZodObject>(definition: Omit<Tool<Input>, 'input'> & { input?: Input }): Tool {
  return { input: z.strictObject({}), ...definition };
}
