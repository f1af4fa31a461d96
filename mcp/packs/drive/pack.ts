import { z } from 'zod';
import { type Tool, tool, type ToolCall } from '../../frame/tool.ts';
import { accountTools, googleSetup } from '../google/account.ts';
import { GoogleApi } from '../google/api.ts';
import { emailAddress, maxResults, pageToken } from '../google/parameters.ts';
import { type Product, SCOPE } from '../google/product.ts';
import { downloadFile, EXPORT_TYPES, exportAs } from './download.ts';
import { Drive, fileFacts } from './drive.ts';
import { uploadToDrive } from './upload.ts';

const DRIVE: Product = {
  pack: 'drive',
  title: 'Google Drive',
  toolPrefix: 'gdrive',
  variablePrefix: 'GOOGLE_DRIVE',
  origin: 'https://www.googleapis.com',
  path: '/drive/v3',
  // The narrower drive.file reaches only files that this client has made.
  scopes: [`${SCOPE}drive`],
};

export const setup = googleSetup(DRIVE);

const id = z.string().min(1).max(256);
const folder = id.describe("A folder's or shared drive's id, or `root` for My Drive.");
const name = z.string().min(1).max(1024);
const workspaceFile = z.string().min(1).max(4096).describe('A file in the workspace.');
const query = z
  .string()
  .max(4000)
  .describe("Words to find in names and content, or Drive's query syntax, such as `mimeType = 'application/pdf'`.");
const saving = { file_id: id, output_path: workspaceFile, overwrite: z.boolean().default(false) };

export function makeTools(): Tool[] {
  const api = new GoogleApi(DRIVE);
  const resourceKeys = new Map<string, string>();
  const drive = ({ signal }: ToolCall): Drive => new Drive(api, resourceKeys, signal);
  return [
    ...accountTools(api),
    tool({
      name: 'gdrive_list_files',
      description:
        'Lists files and folders, in shared drives too. Leaves out the trash, unless `query` names `trashed`.',
      input: z.strictObject({
        folder_id: folder.optional(),
        max_results: maxResults(1000, 100),
        order_by: z
          .string()
          .max(200)
          .default('modifiedTime desc')
          .describe('Such as `folder,name`. A search of content goes by relevance.'),
        query: query.optional(),
        name_contains: name.optional().describe('Plain text. Drive matches it only at the start of a word.'),
        page_token: pageToken,
      }),
      effect: 'reads',
      isUntrusted: true,
      run: (input, call) => drive(call).list(input),
    }),
    tool({
      name: 'gdrive_search',
      description: 'Finds files, in shared drives too.',
      input: z.strictObject({ query: query.min(1), max_results: maxResults(1000, 50), page_token: pageToken }),
      effect: 'reads',
      isUntrusted: true,
      run: (input, call) => drive(call).list(input),
    }),
    tool({
      name: 'gdrive_get_file',
      description: "Gives a file's name, type, size, folder and link.",
      input: z.strictObject({ file_id: id }),
      effect: 'reads',
      isUntrusted: true,
      run: async (input, call) => ({ file: fileFacts(await drive(call).get(input.file_id)) }),
    }),
    tool({
      name: 'gdrive_download',
      description: 'Saves a file in the workspace. For Docs, Sheets and Slides, use gdrive_export.',
      input: z.strictObject(saving),
      effect: 'changes',
      run: (input, call) => downloadFile(drive(call), call.files, input),
    }),
    tool({
      name: 'gdrive_export',
      description:
        'Saves a Google Doc, Sheet or Slides deck in the workspace, up to 10 MB. `csv` has only the first sheet.',
      input: z.strictObject({
        ...saving,
        export_format: z
          .enum(Object.keys(EXPORT_TYPES) as (keyof typeof EXPORT_TYPES)[])
          .optional()
          .describe('Default: the ending of `output_path`, else `pdf`.'),
      }),
      effect: 'changes',
      run: (input, call) => exportAs(drive(call), call.files, input),
    }),
    tool({
      name: 'gdrive_upload',
      description: 'Uploads a file as a new one. It never replaces one of the same name.',
      input: z.strictObject({
        file_path: workspaceFile,
        name: name.optional(),
        parent_folder_id: folder.optional(),
        mime_type: z
          .string()
          .max(200)
          .regex(/^[\w.+-]+\/[\w.+-]+$/)
          .optional()
          .describe('Without it, Drive detects the type.'),
      }),
      effect: 'sends',
      preview: (input, call) => drive(call).preview({ into: input.parent_folder_id }),
      run: (input, call) => uploadToDrive(drive(call), call.files, input),
    }),
    // These three tools count as sending, because whatever is put in a shared folder is shared.
    tool({
      name: 'gdrive_create_folder',
      description: 'Makes a folder.',
      input: z.strictObject({ name, parent_folder_id: folder.optional() }),
      effect: 'sends',
      preview: (input, call) => drive(call).preview({ into: input.parent_folder_id }),
      run: (input, call) => drive(call).createFolder(input.name, input.parent_folder_id),
    }),
    tool({
      name: 'gdrive_move',
      description: "Moves a file or folder. It takes on the new folder's sharing.",
      input: z.strictObject({ file_id: id, new_parent_folder_id: folder }),
      effect: 'sends',
      isUntrusted: true,
      preview: (input, call) => drive(call).preview({ item: input.file_id, into: input.new_parent_folder_id }),
      run: (input, call) => drive(call).move(input.file_id, input.new_parent_folder_id),
    }),
    tool({
      name: 'gdrive_copy',
      description: 'Copies a file. Drive cannot copy a folder.',
      input: z.strictObject({ file_id: id, new_name: name.optional(), parent_folder_id: folder.optional() }),
      effect: 'sends',
      isUntrusted: true,
      preview: (input, call) => drive(call).preview({ item: input.file_id, into: input.parent_folder_id }),
      run: (input, call) => drive(call).copy(input.file_id, input.new_name, input.parent_folder_id),
    }),
    tool({
      name: 'gdrive_delete',
      description: 'Moves a file, or a folder with all in it, to the trash, where it stays for 30 days.',
      input: z.strictObject({ file_id: id, permanent: z.boolean().default(false).describe('Delete it for good.') }),
      effect: 'destroys',
      preview: (input, call) => drive(call).preview({ item: input.file_id }),
      run: (input, call) => drive(call).delete(input.file_id, input.permanent),
    }),
    tool({
      name: 'gdrive_share',
      description: 'Gives a person access to a file or folder.',
      input: z.strictObject({
        file_id: id,
        email: emailAddress,
        role: z
          .enum(['reader', 'commenter', 'writer', 'fileOrganizer', 'organizer'])
          .default('reader')
          .describe('The last two are for shared drives.'),
        send_notification: z.boolean().default(true).describe('Whether Google mails them.'),
      }),
      effect: 'sends',
      preview: (input, call) => drive(call).preview({ item: input.file_id }),
      run: (input, call) => drive(call).share(input.file_id, input.email, input.role, input.send_notification),
    }),
    tool({
      name: 'gdrive_get_permissions',
      description: 'Lists who has access to a file or folder.',
      input: z.strictObject({ file_id: id, page_token: pageToken }),
      effect: 'reads',
      isUntrusted: true,
      run: (input, call) => drive(call).permissions(input.file_id, input.page_token),
    }),
  ];
}
