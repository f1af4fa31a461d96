import { rebuildWorkspace } from '../session/rebuild.ts';
import { WORKSPACE_SETTINGS } from '../settings/uses.ts';
import { note } from '../system/dialog.ts';
import { type Definition, specOf } from './command.ts';

export const command: Definition = {
  remark: 'It keeps conversations, and first says what in the container will be lost.',
  settings: WORKSPACE_SETTINGS,
  onlyFindsWorktree: true,
  async run(invocation) {
    const { name } = await rebuildWorkspace(specOf(invocation), invocation.cleanup);
    note(`${name} has a new container. Its conversations are kept.`);
  },
};
