// The keys of the workspaces that belong to a folder of the host. They are stored, so their forms never change.

export const localKey = (folder: string): string => `local:${folder}`;
export const managedKey = (folder: string): string => `managed:${folder}`;
export const taskKey = (id: string): string => `task:${id}`;

/** Every runtime that opens a project's `devcontainer.json` uses this key. `configFile` is relative to the folder. */
export const projectKey = (folder: string, configFile: string): string =>
  `project:${JSON.stringify([folder, configFile])}`;

export function isKeyOfFolder(key: string, folder: string): boolean {
  return (
    key === localKey(folder) || key === managedKey(folder) || key.startsWith(`project:[${JSON.stringify(folder)},`)
  );
}

/** The key with another folder in it. The host's own workspaces keep theirs, as version 0.1.0 stored them. */
export function withFolderReplaced(key: string, replace: (folder: string) => string): string {
  const managed = /^managed:(.+)/s.exec(key)?.[1];
  if (managed) return managedKey(replace(managed));
  return key.replace(/"\/(?:[^"\\]|\\.)*"/, (quoted) => JSON.stringify(replace(JSON.parse(quoted) as string)));
}
