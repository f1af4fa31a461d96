import path from 'node:path';
import { caller } from '../../lib/system/caller.ts';
import { Failure } from '../../lib/system/errors.ts';
import { type Fields, isFields } from '../../lib/system/fields.ts';
import { readJsonc } from '../../lib/system/jsonc.ts';
import { hostPath, withHome } from '../../lib/system/paths.ts';
import { readToml } from '../../lib/system/toml.ts';
import type { UserServer } from './tool.ts';

const CODE = 'mcp-config';
const VARIABLE = /\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^}]*))?\}/g;
/** Other clients' setting names, in lower case, mapped to Codex's names. */
const SYNONYMS = new Map(
  Object.entries({
    serverurl: 'url',
    httpurl: 'url',
    headers: 'http_headers',
    includetools: 'enabled_tools',
    excludetools: 'disabled_tools',
    disabledtools: 'disabled_tools',
  }),
);

type InvalidEntry = (problem: string, fix?: string) => Failure;

/** Reads the `mcpServers` JSON that most clients use, or Codex's own TOML. */
export async function serversIn(file: string): Promise<UserServer[]> {
  const content = /\.toml$/i.test(file) ? await readToml(file) : readJsonc(file, CODE)?.value;
  if (content === undefined) throw new Failure(CODE, `There is no file ${file}.`, { fix: 'Correct --mcp-config.' });
  const table = isFields(content) && (content.mcpServers ?? content.mcp_servers ?? content.servers);
  if (!isFields(table)) {
    const fix = 'Write { "mcpServers": { "NAME": { "command": "…" } } }, or [mcp_servers.NAME] in a .toml file.';
    throw new Failure(CODE, `${file} has no table of MCP servers.`, { fix });
  }
  return Object.entries(table).flatMap(([name, entry]) => {
    const invalid: InvalidEntry = (problem, fix = 'Correct the file.') =>
      new Failure(CODE, `The MCP server "${name}" of ${file} ${problem}.`, { fix });
    if (!name || !isFields(entry)) throw invalid('needs a name and a table of settings');
    const given = withOurNames(entry);
    const { disabled = false, enabled = true } = given;
    if (typeof disabled !== 'boolean' || typeof enabled !== 'boolean')
      throw invalid(
        `needs true or false, with no quotes, in ${typeof disabled === 'boolean' ? 'enabled' : 'disabled'}`,
      );
    if (disabled || !enabled) return [];
    return { name, source: file, settings: settingsOf(given, path.dirname(file), invalid) };
  });
}

/** Keys are matched in any letter case, since an unknown key is silently ignored. */
function withOurNames(entry: Fields): Fields {
  const ourName = (key: string): string => SYNONYMS.get(key.toLowerCase()) ?? key.toLowerCase();
  return Object.fromEntries(
    Object.entries(entry).flatMap(([key, value]) => (value === null ? [] : [[ourName(key), value]])),
  );
}

function settingsOf(given: Fields, folder: string, invalid: InvalidEntry): UserServer['settings'] {
  const { type, command, args = [], cwd = '.', env = {}, url, http_headers: headers = {}, ...others } = given;
  // Codex's other settings, such as tool_timeout_sec, are passed on. Other clients' settings are dropped.
  const more = Object.fromEntries(
    Object.entries(others).filter(([key]) => /^[a-z]+(_[a-z]+)+$|^(required|scopes|oauth)$/.test(key)),
  );

  const text = (value: unknown, key: string): string => {
    if (!['string', 'number', 'boolean'].includes(typeof value)) throw invalid(`needs text in ${key}`);
    return String(value).replaceAll(VARIABLE, (_whole, name: string, fallback?: string) => {
      const found = fallback === undefined ? caller().env[name] : caller().env[name] || fallback;
      if (found === undefined) throw invalid(`needs the variable ${name}`, `Set it, or write \${${name}:-DEFAULT}.`);
      return found;
    });
  };
  const texts = (value: unknown, key: string): Fields => {
    if (!isFields(value)) throw invalid(`needs names and values in ${key}`);
    return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, text(item, `${key}.${name}`)]));
  };

  if (type === 'sse') throw invalid('uses SSE, which Codex does not speak', 'Give its streamable HTTP address.');
  if ((command === undefined) === (url === undefined)) throw invalid('needs either a command or a url');
  if (url !== undefined) {
    const address = text(url, 'url').trim();
    if (!/^https?:\/\//i.test(address) || !URL.canParse(address)) throw invalid('needs an http or https url');
    return { ...more, url: address, http_headers: texts(headers, 'headers') };
  }
  if ((more.environment_id ?? 'local') !== 'local')
    throw invalid('is to run in the workspace', "Put it in Codex's own config.toml.");
  if (!Array.isArray(args)) throw invalid('needs a list in args');
  const program = withHome(text(command, 'command'));
  return {
    ...more,
    command: program.includes('/') ? hostPath(folder, program) : program,
    args: args.map((word) => text(word, 'args')),
    cwd: hostPath(folder, withHome(text(cwd, 'cwd'))),
    env: texts(env, 'env'),
  };
}
