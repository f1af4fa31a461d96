import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { CLI, makeReady } from './checkout.js';

makeReady();
undoNpmRun();
// In this very process, so that signals and the exit status are the product's own.
process.argv[1] = CLI;
await import(pathToFileURL(CLI).href);

/** Gives the product the folder and the programs that the user had when they typed `npm start`. */
function undoNpmRun() {
  const { env } = process;
  env.PWD = env.INIT_CWD ?? process.cwd();
  process.chdir(env.PWD);
  // npm puts its folders first, where the Codex that our tests use would hide the user's own.
  const folders = env.PATH.split(path.delimiter);
  const added = folders.splice(0, folders.findIndex((folder) => folder.endsWith('node-gyp-bin')) + 1);
  env.PATH = [...folders, ...added.slice(0, 1)].join(path.delimiter);
  for (const name of Object.keys(env)) {
    if (/^npm_(package_|lifecycle_|config_(local_prefix|loglevel)$)/.test(name)) delete env[name];
  }
}
