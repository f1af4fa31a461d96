// Bundles the program in two parts, so that a command which only talks to the service or lists something does not pay
// for loading all the rest. Each module is in one part, and the other part reaches it through a table.
import { build } from 'esbuild';
import { createRequire } from 'node:module';
import path from 'node:path';

/** The first part has these modules, and all that they import statically. A module that is missing here still works. */
const QUICK = [
  'bin/program.ts',
  ...[
    'parse',
    'signals',
    'help',
    'exec/exec',
    'app-server',
    'tui',
    'client/start',
    'conversations/sessions',
    'containers/ps',
    'task/commands',
    'task/list',
  ].map((name) => `lib/cli/${name}.ts`),
  ...[
    'lib/runtimes/devcontainer/stacks.ts',
    'lib/runtimes/devpod/installed.ts',
    'lib/runtimes/kubernetes/recent.ts',
    'lib/runtimes/managed/stacks.ts',
    'lib/service/start.ts',
    'lib/update/notice.ts',
    'lib/workspace/notices.ts',
    'node_modules/smol-toml/dist/index.js',
  ],
];
/** The launcher reads up to the limit, and cuts the file at the separator. */
const { SEPARATOR, FIRST_PART_LIMIT } = createRequire(import.meta.url)('../bin/parts.json');

/** Gives the text of two functions. Each takes `require`, the launcher's path, and a way to get the other's table. */
export async function bundleInTwoParts(options) {
  const { inputs } = (await build({ ...options, entryPoints: [QUICK[0]], metafile: true })).metafile;
  const first = new Set(QUICK);
  for (const file of first) {
    if (!inputs[file]) throw new Error(`${file} is not in the program.`);
    for (const { path: imported, kind, external } of inputs[file].imports)
      if (!external && kind === 'import-statement') first.add(imported);
  }
  const crossings = (isFirst) =>
    Object.entries(inputs).flatMap(([file, { imports }]) =>
      first.has(file) === isFirst
        ? imports.filter((one) => !one.external && first.has(one.path) !== isFirst).map((one) => ({ ...one, file }))
        : [],
    );
  const parts = await Promise.all(
    [true, false].map((isFirst) => bundlePart(options, crossings(isFirst), crossings(!isFirst), isFirst)),
  );
  if (parts[0].length + SEPARATOR.length > FIRST_PART_LIMIT) throw new Error('The first part has outgrown its limit.');
  return parts.join(SEPARATOR);
}

async function bundlePart(options, outward, inward, isFirst) {
  const offered = new Set([...(isFirst ? [QUICK[0]] : []), ...inward.map((one) => one.path)]);
  const table = [...offered].map((file) => `${JSON.stringify(file)}: () => require(${JSON.stringify(`./${file}`)})`);
  const targets = new Map(
    outward.map(({ file, original, path: target }) => [
      `${path.join(options.absWorkingDir, file)} ${original}`,
      target,
    ]),
  );
  const otherPart = {
    name: 'other-part',
    setup({ onResolve, onLoad }) {
      onResolve({ filter: /./ }, ({ importer, path: original }) => {
        const target = targets.get(`${importer} ${original}`);
        return target && { path: `${target}.cjs`, namespace: 'other-part', pluginData: target };
      });
      onLoad({ filter: /./, namespace: 'other-part' }, ({ pluginData: target }) => ({
        contents: `module.exports = otherTable()[${JSON.stringify(target)}]();`,
      }));
    },
  };
  const { outputFiles } = await build({
    ...options,
    stdin: { contents: `module.exports = { ${table.join(',\n')} };`, resolveDir: options.absWorkingDir },
    plugins: [otherPart, ...options.plugins],
    banner: {
      js: "(function (require, __filename, otherTable) {'use strict';const module = {}, bundleUrl = require('node:url').pathToFileURL(__filename).href;",
    },
    footer: { js: 'return module.exports;})' },
  });
  return outputFiles[0].text;
}
