import type { FoundContainer } from '../engines/engines.ts';
import type { Abilities } from '../workspace/abilities.ts';
import type { OpenOptions, Removal, Workspace, WorkspaceRequest, WorkspaceTarget } from '../workspace/workspace.ts';
import type { RuntimeChecks } from './checks.ts';
import type { Project } from './devcontainer/project.ts';
import type { Stack } from './stack.ts';

/** One way to find or start a workspace. Every command loads this declaration, so its functions import on use. */
export interface Runtime {
  name: string;
  abilities: Abilities;
  addresses?: AddressForm[];
  /** The values of `--runtime` that choose it when there is no address, each with its name in messages. */
  choices?: Record<string, string>;
  /** Selects a workspace before any project is looked for. Undefined if the request is for a project after all. */
  selectDirectly?(request: WorkspaceRequest): Promise<RuntimeTarget | undefined>;
  selectProject?(project: Project, request: WorkspaceRequest): Promise<RuntimeTarget>;
  /** Selects the workspace of a folder that has no devcontainer. */
  selectFolder?(folder: string, request: WorkspaceRequest): Promise<RuntimeTarget>;
  /** The workspaces that completion offers. It only reads files, since Tab must not wait for an engine. */
  listWorkspaces?(): Promise<[word: string, description: string][]>;
  /** Sorts the engines' containers into this runtime's workspaces. */
  listStacks?(found: FoundContainer[]): Promise<Stack[]>;
  /** What the runtime keeps for folders that are gone. */
  listAbandoned?(): Promise<Removal[]>;
  loadChecks?(): Promise<RuntimeChecks>;
}

export interface AddressForm {
  /** As help shows it, such as `docker:CONTAINER`. Its `scheme:` or `scheme://` is what makes a word an address. */
  form: string;
  /** The values of `--runtime`, besides `auto`, that may go with such an address. */
  allows?: string[];
  /** `rest` is what follows the scheme. */
  select(rest: string, request: WorkspaceRequest): Promise<RuntimeTarget>;
}

/** A runtime makes its targets and workspaces without abilities. Selection adds the declared ones. */
export interface RuntimeTarget extends Omit<WorkspaceTarget, 'abilities' | 'open'> {
  open(options: OpenOptions): Promise<RuntimeWorkspace>;
}

export type RuntimeWorkspace = Omit<Workspace, 'abilities'>;
