import { text } from 'node:stream/consumers';
import { dockerEngine } from '../../lib/engines/docker.ts';
import { type Link, startScript } from '../../lib/link/link.ts';
import { keepSpareLoader } from '../../lib/link/spare-loader.ts';
import { workspacePath } from '../../lib/system/paths.ts';
import { WorkspaceFiles } from '../../mcp/frame/workspace-files.ts';
import { searchTools } from '../../mcp/packs/files/search-tools.ts';
import { docker, IMAGES, startContainer } from '../../tests/support/docker.ts';
import { CODEX_PACKAGE } from '../../tests/support/host.ts';
import type { Group } from '../group.ts';
import { interleave, notDone, timed } from '../measure.ts';
import { onTestFinished } from '../scope.ts';
import type { Row } from '../table.ts';

const MAKE_FILES = `cd /project; for a in $(seq 100); do for b in $(seq 10); do
  mkdir -p package$a/module$b && seq -f 'export const value%g = 1;' 2000 | split -l 20 -d - package$a/module$b/file$a-$b-
done; done
find . -type f -exec touch -t 202001010000 {} +
echo needle >> package99/module9/file99-9-99`;
const RARE = 'file99-9-99';
const FIRST = 'file1-1-00';

/** What is timed, the tool and its input, ripgrep's arguments for the same answer, and what both must say. */
const SEARCHES: [string, string, object, string, string][] = [
  ['by name', 'file_find_by_name', { name_pattern: `${RARE}*` }, `--files --iglob '${RARE}*'`, RARE],
  ['by content, one match', 'file_search_content', { search_text: 'needle' }, '-inF needle .', RARE],
  ['by content, first 50', 'file_search_content', { search_text: 'value' }, '-icF value . | head -n 50', 'module'],
  ['recent', 'file_find_recent', {}, '--files --sortr modified | head -n 1', RARE],
  ['recursive list', 'file_list', { recursive: true }, '--files | LC_ALL=C sort | head -n 200', FIRST],
];

/**
 * Ours: the `files` pack's searches, from the call to its result.
 * Baseline: ripgrep for the same files, unformatted. For the first 50, it stops at the 50th file.
 */
export const files: Group = {
  needsDocker: true,
  async measure() {
    const container = startContainer(IMAGES.debian, '--volume', `${CODEX_PACKAGE}:/codex:ro`, '--tmpfs', '/project');
    docker('exec', container, 'sh', '-ec', MAKE_FILES);
    // One each: on a shared link, one side would take the loader that the other keeps ready.
    const [link, theirLink] = [dockerEngine().link(container, 'root'), dockerEngine().link(container, 'root')];
    onTestFinished(() => Promise.all([link.close(), theirLink.close()]));
    const rows: Row[] = [];
    for (const [what, tool, input, args, expected] of SEARCHES) {
      const ours = timed(() => callTool(link, tool, input), expected);
      const theirs = timed(() => runRipgrep(theirLink, args), expected);
      const figures = await interleave({ ours, theirs }, { runs: 5, warmUps: 1 });
      rows.push({ path: `100,000 files, ${what}`, baseline: 'ripgrep, over a Link', unit: 'ms', ...figures });
    }
    return rows;
  },
};

async function callTool(link: Link, name: string, given: object): Promise<string> {
  const tool = searchTools.find((tool) => tool.name === name);
  if (!tool) throw notDone(`There is no tool ${name}.`);
  const { signal } = new AbortController();
  const place = {
    link,
    directory: workspacePath('/project'),
    sandbox: 'read-only',
    codex: '/codex/bin/codex',
  } as const;
  const input = tool.input.parse({ directory: '.', ...given });
  const call = { tool: name, input, signal, conversationId: undefined, sandbox: undefined };
  return JSON.stringify(await tool.run(input, { ...call, files: new WorkspaceFiles(() => place, signal) }));
}

async function runRipgrep(link: Link, args: string): Promise<string> {
  const running = await startScript(link, { text: `cd /project && /codex/codex-path/rg ${args}` });
  running.stdin.end();
  running.stderr.resume();
  const [output] = await Promise.all([text(running.stdout), running.exited]);
  keepSpareLoader(link);
  return output;
}
