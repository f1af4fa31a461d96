import type { Fields } from '../../../lib/system/fields.ts';
import type { GoogleApi, GoogleRequest } from '../google/api.ts';
import { clipped, fittingPage } from '../google/paging.ts';
import { type DriveFilter, queryOf } from './query.ts';

export const NATIVE = 'application/vnd.google-apps.';
export const FILE_FIELDS =
  'id,name,mimeType,size,createdTime,modifiedTime,webViewLink,parents,trashed,starred,shared,driveId,shortcutDetails,resourceKey';
const PAGE_ITEMS = 100;
const NAME_NOTE =
  'Drive matches only the start of a word in a name: `World` does not find `HelloWorld`. To find those, list the folder.';

export interface DriveFile {
  id: string;
  name: string;
  mimeType: string;
  size?: string;
  createdTime: string;
  modifiedTime: string;
  webViewLink?: string;
  parents?: string[];
  trashed?: boolean;
  starred?: boolean;
  shared?: boolean;
  driveId?: string;
  resourceKey?: string;
  shortcutDetails?: { targetId: string; targetResourceKey?: string };
}

interface Permission {
  id: string;
  type: string;
  role: string;
  emailAddress?: string;
  domain?: string;
  displayName?: string;
}

interface Search extends DriveFilter {
  max_results: number;
  order_by?: string;
  page_token?: string;
}

/** The user's files, those in shared drives too, for one call. */
export class Drive {
  readonly api: GoogleApi;
  readonly signal: AbortSignal;
  /** A file that is shared by link may open only with its resource key, so a session keeps the keys that it sees. */
  readonly #keys: Map<string, string>;

  constructor(api: GoogleApi, keys: Map<string, string>, signal: AbortSignal) {
    this.#keys = keys;
    this.api = api;
    this.signal = signal;
  }

  async list({ order_by: order = 'modifiedTime desc', page_token: pageToken, ...search }: Search): Promise<Fields> {
    const { q, isSortable, searchesNames } = queryOf(search);
    const query = {
      q,
      orderBy: isSortable ? order : undefined,
      pageToken,
      corpora: 'allDrives',
      includeItemsFromAllDrives: true,
      fields: `nextPageToken,incompleteSearch,files(${FILE_FIELDS})`,
    };
    const listing = await fittingPage('files', Math.min(search.max_results, PAGE_ITEMS), async (pageSize) => {
      const page = await this.#request<{ files: DriveFile[]; nextPageToken?: string; incompleteSearch?: boolean }>(
        this.api.url`/files`,
        { query: { ...query, pageSize }, ids: [search.folder_id] },
      );
      for (const file of page.files) this.#learnKeys(file);
      const incomplete = page.incompleteSearch ? 'Some shared drives were not searched. Name a folder.' : undefined;
      return { items: page.files.map(fileFacts), next_page_token: page.nextPageToken, incomplete };
    });
    return { ...listing, note: searchesNames ? NAME_NOTE : undefined };
  }

  async get(id: string): Promise<DriveFile> {
    const file = await this.#request(this.api.url`/files/${id}`, { ids: [id] });
    this.#learnKeys(file);
    return file;
  }

  async createFolder(name: string, parent?: string): Promise<Fields> {
    const json = { name, mimeType: `${NATIVE}folder`, parents: parent && [parent] };
    return fileFacts(await this.#request(this.api.url`/files`, { method: 'POST', json, ids: [parent] }));
  }

  async move(id: string, folderId: string): Promise<Fields> {
    // "root" is an alias, which a file's parents do not use.
    const [file, folder] = await Promise.all([this.get(id), this.get(folderId)]);
    if (file.parents?.includes(folder.id)) return fileFacts(file);
    const query = { addParents: folder.id, removeParents: file.parents?.join(',') };
    const ids = [id, folder.id, ...(file.parents ?? [])];
    return fileFacts(await this.#request(this.api.url`/files/${id}`, { method: 'PATCH', query, json: {}, ids }));
  }

  async copy(id: string, name?: string, parent?: string): Promise<Fields> {
    const json = { name, parents: parent && [parent] };
    const request = { method: 'POST', json, timeoutMs: 300_000, ids: [id, parent] };
    return fileFacts(await this.#request(this.api.url`/files/${id}/copy`, request));
  }

  async delete(id: string, isPermanent: boolean): Promise<Fields> {
    const request = isPermanent ? { method: 'DELETE' } : { method: 'PATCH', json: { trashed: true } };
    await this.#request(this.api.url`/files/${id}`, { ...request, ids: [id] });
    return { id, action: isPermanent ? 'permanently_deleted' : 'trashed' };
  }

  async share(id: string, emailAddress: string, role: string, sendNotificationEmail: boolean): Promise<Fields> {
    const permission = await this.#request<Permission>(this.api.url`/files/${id}/permissions`, {
      method: 'POST',
      query: { sendNotificationEmail, fields: 'id,role' },
      json: { type: 'user', role, emailAddress },
      ids: [id],
    });
    return { permission_id: permission.id, email: emailAddress, role: permission.role };
  }

  async permissions(id: string, pageToken?: string): Promise<Fields> {
    const fields = 'nextPageToken,permissions(id,type,role,emailAddress,domain,displayName)';
    return fittingPage('permissions', PAGE_ITEMS, async (pageSize) => {
      const page = await this.#request<{ permissions: Permission[]; nextPageToken?: string }>(
        this.api.url`/files/${id}/permissions`,
        { query: { fields, pageSize, pageToken }, ids: [id] },
      );
      const items = page.permissions.map(({ emailAddress, displayName, ...rest }) => ({
        ...rest,
        email_address: emailAddress,
        display_name: displayName,
      }));
      return { items, next_page_token: page.nextPageToken };
    });
  }

  /** Looks up the names of the given ids, for the approval question. */
  async preview(ids: Record<string, string | undefined>): Promise<Fields> {
    const named = Object.entries(ids).map(async ([label, id]) => {
      if (id === undefined) return [];
      const { name, mimeType, shared, driveId } = await this.get(id);
      const kind = `${shared || driveId ? 'shared ' : ''}${mimeType === `${NATIVE}folder` ? 'folder' : 'file'}`;
      return [[label, `the ${kind} ${name}`] as const];
    });
    return Object.fromEntries((await Promise.all(named)).flat());
  }

  keyHeaders(ids: (string | undefined)[]): Record<string, string | undefined> {
    const pairs = ids.flatMap((id) => (id && this.#keys.has(id) ? `${id}/${this.#keys.get(id)}` : []));
    return { 'x-goog-drive-resource-keys': pairs.join(',') || undefined };
  }

  #learnKeys({ id, resourceKey, shortcutDetails: shortcut }: DriveFile): void {
    if (resourceKey) this.#keys.set(id, resourceKey);
    if (shortcut?.targetResourceKey) this.#keys.set(shortcut.targetId, shortcut.targetResourceKey);
  }

  /** `ids` are the files and folders that the request names. */
  #request<Result = DriveFile>(
    url: string,
    { query, ids, ...rest }: Partial<GoogleRequest> & { ids: (string | undefined)[] },
  ): Promise<Result> {
    const fullQuery = { supportsAllDrives: true, fields: FILE_FIELDS, ...query };
    return this.api.json({ ...rest, url, query: fullQuery, headers: this.keyHeaders(ids), signal: this.signal });
  }
}

export function fileFacts(file: DriveFile): Fields {
  return {
    id: file.id,
    name: clipped(file.name, 1024),
    mime_type: file.mimeType,
    size: file.size && Number(file.size),
    created_time: file.createdTime,
    modified_time: file.modifiedTime,
    web_view_link: file.webViewLink,
    parents: file.parents,
    trashed: file.trashed,
    starred: file.starred,
    shared: file.shared,
    shared_drive_id: file.driveId,
    shortcut_to: file.shortcutDetails?.targetId,
  };
}
