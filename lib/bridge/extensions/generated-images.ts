import { lstatSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { listFolder } from '../../system/files.ts';
import type { ExecServer } from '../remote/exec-server.ts';
import { folderPattern, type HostFileOptions, type HostFileSource, uploadHostFiles } from './host-files.ts';

const FOLDER = 'generated_images';
const READS = /^(process\/start|fs\/(readFile|getMetadata|open|canonicalize))$/;

/** Codex saves the images that it generates in its home, in a folder for each conversation. */
export function generatedImages(options: HostFileOptions): HostFileSource {
  const uploads = new Map<string, Promise<void>>();
  const homes = [...new Set([options.appServerHome, options.codexHome])];
  const uploadOnce = (file: string, copy: string, server: ExecServer): Promise<void> => {
    const image = { name: path.relative(path.dirname(path.dirname(file)), file), isExecutable: false };
    const key = path.posix.join(copy, image.name);
    const uploading = uploads.get(key) ?? uploadHostFiles([{ ...image, data: readFileSync(file) }], copy, server);
    uploads.set(key, uploading);
    uploading.catch(() => uploads.delete(key));
    return uploading;
  };
  return {
    mayBeNamed: (method, text) => READS.test(method) && text.includes(FOLDER),
    async copy(words, { server }) {
      const text = words.join('\n');
      const patterns = homes.map((home) => folderPattern(path.join(home, FOLDER), options.codexHome));
      if (patterns.every((pattern) => text.search(pattern) === -1)) return [];
      const folder = path.posix.join(server.folder, FOLDER);
      const images = await imagesFor(text, options);
      await Promise.all(images.map((file) => uploadOnce(file, folder, server)));
      return patterns.map((pattern) => ({ pattern, folder }));
    },
  };
}

/** The images that a command names in full or, as for a glob, all of this workspace's. Never another workspace's. */
async function imagesFor(text: string, { appServer, appServerHome, anchor }: HostFileOptions): Promise<string[]> {
  const server = await appServer;
  const { data: loaded } = await server.call('thread/loaded/list', {});
  const isOwn = async (threadId: string): Promise<boolean> => {
    if (loaded.includes(threadId)) return true;
    if (!text.includes(threadId)) return false;
    return (await server.call('thread/read', { threadId }).catch(() => undefined))?.thread.cwd === anchor;
  };
  const images: string[] = [];
  for (const folder of listFolder(path.join(appServerHome, FOLDER))) {
    if (await isOwn(path.basename(folder)))
      images.push(...listFolder(folder).filter((file) => lstatSync(file).isFile()));
  }
  const named = images.filter((file) => text.includes(path.basename(file)));
  return named.length > 0 && named.length >= text.split(`${FOLDER}/`).length - 1 ? named : images;
}
