import { text } from 'node:stream/consumers';
import { z } from 'zod';
import { hasCode } from '../../../lib/system/errors.ts';
import type { Fields } from '../../../lib/system/fields.ts';
import { workspacePath } from '../../../lib/system/paths.ts';
import fileTransfer from '../../../remote-scripts/file-transfer.sh';
import type { PackHost, ToolCall } from '../../frame/tool.ts';
import type { WorkspaceFiles } from '../../frame/workspace-files.ts';
import { pathname } from './parameters.ts';

export const transferInput = z.strictObject({
  source: pathname,
  destination: pathname.describe('The whole new path, not the folder to put it in. Missing folders are made.'),
  overwrite: z.boolean().default(false).describe('Replacing a folder deletes what was in it, and needs approval.'),
});

export async function deletePath(files: WorkspaceFiles, given: string, isRecursive: boolean): Promise<Fields> {
  const file = files.pathOf(given);
  await text(files.run({ text: `${fileTransfer}\ndelete`, variables: { file, recursive: String(isRecursive) } }));
  files.written.push(file);
  return { deleted: file };
}

export async function transfer(
  action: 'copy' | 'move',
  input: z.output<typeof transferInput>,
  call: ToolCall,
  host: PackHost,
): Promise<Fields> {
  const { files } = call;
  const [source, destination] = [files.pathOf(input.source), files.pathOf(input.destination)];
  async function attempt(replacesFolder: boolean): Promise<Fields> {
    const choices = { action, overwrite: String(input.overwrite), replaces_folder: String(replacesFolder) };
    const script = { text: `${fileTransfer}\ntransfer`, variables: { source, destination, ...choices } };
    const names = (await text(files.run(script))).split('\0').slice(0, -1);
    const arrived = names.map((name) => workspacePath(destination, '..', name));
    files.written.push(...new Set([...(action === 'move' ? [source] : []), destination, ...arrived]));
    return { source, destination };
  }
  try {
    return await attempt(false);
  } catch (error) {
    if (!hasCode(error, 'file-replaces-folder')) throw error;
    const preview = (): Promise<Fields> => Promise.resolve({ deletes: `all that is now in ${destination}` });
    return (await import('../../frame/approval.ts')).withApproval(call, host, () => attempt(true), preview);
  }
}
