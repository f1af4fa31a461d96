import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { ROOT } from './checkout.js';

const CODEX = path.join(ROOT, 'node_modules/@openai/codex');

/** These methods' responses are named after neither the method nor its parameters. */
const IRREGULAR_RESPONSES = {
  'account/gatewayOAuth/cancel': 'GatewayOAuthCancelResponse',
  'account/logout': 'LogoutAccountResponse',
  'account/securitySetup/read': 'GetAccountSecuritySetupResponse',
  'account/workspaceMessages/read': 'GetWorkspaceMessagesResponse',
  'accountSession/list': 'AccountSessionsResponse',
  'config/batchWrite': 'ConfigWriteResponse',
  'config/mcpServer/reload': 'McpServerRefreshResponse',
  'config/value/write': 'ConfigWriteResponse',
  'externalAgentConfig/import/readHistories': 'ExternalAgentConfigImportHistoriesReadResponse',
};

/** Writes the types of the app-server's protocol, unless the same Codex and the same script already have. */
export function generateCodexTypes(folder = path.join(ROOT, 'generated/codex')) {
  const { version } = JSON.parse(readFileSync(path.join(CODEX, 'package.json'), 'utf8'));
  const scriptHash = createHash('sha256')
    .update(readFileSync(import.meta.filename))
    .digest('hex');
  const stamp = `${version} ${scriptHash}\n`;
  const stampFile = path.join(folder, 'stamp');
  if (existsSync(stampFile) && readFileSync(stampFile, 'utf8') === stamp) return;

  const modules = modulesFromCodex();
  modules.set('Results', resultsModule(modules));
  rmSync(folder, { recursive: true, force: true });
  for (const [name, text] of modules) {
    // A declaration file has no code for the bundle to depend on, and `skipLibCheck` spares tsc from checking it.
    const file = path.join(folder, `${name}.d.ts`);
    mkdirSync(path.dirname(file), { recursive: true });
    // Codex declares 64-bit integers as `bigint`, but `JSON.parse` gives numbers.
    writeFileSync(file, text.replaceAll(/\bbigint\b/g, 'number'));
  }
  // The stamp is written last, so that an interrupted run is repeated.
  writeFileSync(stampFile, stamp);
}

/** Gives each module's text by its name, such as `v2/Thread`. */
function modulesFromCodex() {
  const scratch = mkdtempSync(path.join(tmpdir(), 'codex-devpod-types-'));
  const out = path.join(scratch, 'types');
  try {
    const args = [path.join(CODEX, 'bin/codex.js'), 'app-server', 'generate-ts', '--experimental', '--out', out];
    const env = { ...process.env, CODEX_HOME: scratch };
    execFileSync(process.execPath, args, { cwd: scratch, env, stdio: 'pipe', timeout: 60_000 });
    const files = readdirSync(out, { recursive: true }).filter((file) => file.endsWith('.ts'));
    return new Map(files.map((file) => [file.replace(/\.ts$/, ''), readFileSync(path.join(out, file), 'utf8')]));
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** Codex does not say which response answers which method, so the two are paired by name. */
function resultsModule(modules) {
  const unions = modules.get('ClientRequest') + modules.get('ServerRequest');
  const lines = [...unions.matchAll(/"method": "([^"]+)"([^}]*)/g)].map(([, method, fields]) => {
    const response = responseNamesOf(method, fields)
      .flatMap((name) => [`v2/${name}`, name])
      .find((name) => modules.has(name));
    return `  '${method}': ${response ? `import('./${response}').${path.basename(response)}` : 'unknown'};\n`;
  });
  return `export interface Results {\n${lines.join('')}}\n`;
}

function responseNamesOf(method, fields) {
  if (IRREGULAR_RESPONSES[method]) return [IRREGULAR_RESPONSES[method]];
  const fromParams = /(\w+)Params\b/.exec(fields)?.[1];
  const fromMethod = method.replaceAll(/(?:^|[/_])(.)/g, (_, letter) => letter.toUpperCase());
  return [fromParams, fromMethod].filter(Boolean).map((stem) => `${stem}Response`);
}
