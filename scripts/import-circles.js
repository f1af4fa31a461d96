// Prints the import circles in this checkout, or in the folder given, and fails if there are any.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';

// An `import` of TypeScript is slower, because Node first scans the whole library for its exports.
const ts = createRequire(import.meta.url)('typescript');

const FOLDERS = ['bin', 'gpu-worker', 'lib', 'mcp'];
const root = path.resolve(process.argv[2] ?? path.join(import.meta.dirname, '..'));

const files = FOLDERS.filter((folder) => existsSync(path.join(root, folder)))
  .flatMap((folder) => readdirSync(path.join(root, folder), { recursive: true }).map((name) => path.join(folder, name)))
  .filter((file) => /\.[jt]s$/.test(file))
  .sort();
const known = new Set(files);
const imports = new Map(files.map((file) => [file, importsOf(file)]));

const circles = [...new Set(files.map(shortestCircleThrough).filter(Boolean).map(describe))].sort();
if (circles.length > 0) {
  console.error(`${circles.join('\n')}\n\nImport circles: ${circles.length}. Move what the files share to a new file.`);
  process.exitCode = 1;
}

/** The file is parsed in full, because `preProcessFile` can lose its place after a regular expression. */
function importsOf(file) {
  const specifiers = [];
  const visit = (node) => {
    const specifier = specifierOf(node)?.text;
    if (specifier?.startsWith('.')) specifiers.push(specifier);
    ts.forEachChild(node, visit);
  };
  visit(ts.createSourceFile(file, readFileSync(path.join(root, file), 'utf8'), ts.ScriptTarget.Latest));
  return specifiers.flatMap((specifier) => {
    const target = path.join(file, '..', specifier);
    const candidates = [target, `${target.replace(/\.js$/, '')}.ts`, path.join(target, 'index.ts')];
    return candidates.find((candidate) => known.has(candidate)) ?? [];
  });
}

function specifierOf(node) {
  if (ts.isImportDeclaration(node) || ts.isExportDeclaration(node)) return node.moduleSpecifier;
  if (ts.isCallExpression(node) && node.expression.kind === ts.SyntaxKind.ImportKeyword) return node.arguments[0];
  if (ts.isImportTypeNode(node)) return node.argument.literal;
}

/** The search is breadth first: a Map's loop also visits the entries that are added during it. */
function shortestCircleThrough(start) {
  const chains = new Map([[start, [start]]]);
  for (const [file, chain] of chains) {
    for (const next of imports.get(file)) {
      if (next === start) return chain;
      if (!chains.has(next)) chains.set(next, [...chain, next]);
    }
  }
}

/** A circle starts at its first file by name, so that it reads the same from whichever file it was found. */
function describe(circle) {
  const first = circle.indexOf(circle.toSorted()[0]);
  return [...circle.slice(first), ...circle.slice(0, first + 1)].join(' -> ');
}
