import { hostPath } from '../../system/paths.ts';
import { type ComposeTree, pathsIn, readComposeSources, servicesOf, texts, treeOf } from './compose-files.ts';
import type { DevcontainerConfig } from './config.ts';

/** The files that a Compose project is made from, and the services that are meant to keep running. */
export function composeOrigin(
  composeFiles: string[],
  { service, runServices }: DevcontainerConfig,
): { files: string[]; services: string[] } {
  const { documents, environmentFiles } = readComposeSources(composeFiles);
  const files = [...composeFiles, ...environmentFiles];
  const definitions = new Map<string, ComposeTree[]>();
  const extended = new Set<string>();
  for (const { tree, folder } of documents) {
    files.push(...pathsIn(tree.include).map((file) => hostPath(folder, file)));
    for (const [name, definition] of servicesOf(tree)) {
      definitions.set(name, [...(definitions.get(name) ?? []), definition]);
      const base = treeOf(definition.extends);
      for (const file of texts(base.file)) {
        files.push(hostPath(folder, file));
        extended.add(String(base.service));
      }
      if (definition.build) files.push(serviceDockerfile(definition.build, folder));
    }
  }
  const isUsual = (name: string): boolean =>
    !extended.has(name) && !definitions.get(name)?.some(({ profiles }) => texts(profiles).length > 0);
  const wanted = new Set([
    service ?? '',
    ...(runServices?.length ? runServices : [...definitions.keys()].filter(isUsual)),
  ]);
  const jobs = new Set<string>();
  for (const name of wanted) {
    for (const { depends_on: needed } of definitions.get(name) ?? []) {
      for (const other of Array.isArray(needed) ? texts(needed) : Object.keys(treeOf(needed))) {
        wanted.add(other);
        if (treeOf(treeOf(needed)[other]).condition === 'service_completed_successfully') jobs.add(other);
      }
    }
  }
  return { files, services: [...wanted].filter((name) => name !== service && !jobs.has(name)) };
}

function serviceDockerfile(build: unknown, folder: string): string {
  const [context = '.'] = texts(treeOf(build).context ?? build);
  const [dockerfile = 'Dockerfile'] = texts(treeOf(build).dockerfile);
  return hostPath(folder, context, dockerfile);
}
