import type { Message } from '../../codex/rpc.ts';
import { type Fields, fieldsOf, isFields, objectsOf } from '../../system/fields.ts';
import { confinedPath } from '../../workspace/host-paths.ts';
import type { PathMap, PathMaps } from './path-map.ts';

const PATH_FIELDS = new Set([
  ...['path', 'cwd', 'cwds', 'move_path', 'sourcePath', 'destinationPath', 'changedPaths', 'instructionSources'],
  ...['root', 'roots', 'grantRoot', 'writableRoots', 'runtimeWorkspaceRoots', 'read', 'write'],
]);
/** What the user or the model wrote. A command and its output stay as they were in the workspace. */
const PROSE_FIELDS: Record<string, string | undefined> = {
  agentMessage: 'text',
  plan: 'text',
  exitedReviewMode: 'review',
};
const PROSE_DELTAS = ['item/agentMessage/delta', 'item/plan/delta'];
/** Codex reads these inputs on the host. */
const HOST_INPUTS = ['localImage', 'localAudio'];
/** These hold data of other programs, whose fields mean something else. */
const FOREIGN_FIELDS = new Set(['config', 'arguments', 'structuredContent', 'outputSchema', 'inputSchema', '_meta']);

/** Shows a client on the host the host's paths, and gives Codex the workspace's. Messages are copied, never changed. */
export class HostView {
  readonly #maps: PathMaps;
  /** By item, the text that is being streamed. */
  readonly #streams = new Map<unknown, { latest: Message; rewrite: ReturnType<PathMap['stream']> }>();

  constructor(maps: PathMaps) {
    this.#maps = maps;
  }

  fromClient(message: Message): Message {
    // The agent can put a link to one of the host's files in place of an image.
    for (const { type, path } of objectsOf(message.params?.input))
      if (HOST_INPUTS.includes(String(type))) confinedPath(String(path));
    return mapped(message, this.#maps.toWorkspace) as Message;
  }

  toClient(message: Message): Message[] {
    const { method = '', params = {} } = message;
    const { toHost } = this.#maps;
    if (method === 'turn/diff/updated')
      return [{ method, params: { ...params, diff: mappedDiff(String(params.diff), toHost) } }];
    if (PROSE_DELTAS.includes(method)) {
      const rewrite = this.#streams.get(params.itemId)?.rewrite ?? toHost.stream();
      this.#streams.set(params.itemId, { latest: message, rewrite });
      return withDelta(message, rewrite(String(params.delta)));
    }
    const rests = [...this.#streams].flatMap(([itemId, { latest, rewrite }]) => {
      const hasEnded =
        (method === 'item/completed' && fieldsOf(params.item).id === itemId) ||
        (method === 'turn/completed' && latest.params?.threadId === params.threadId);
      return hasEnded && this.#streams.delete(itemId) ? withDelta(latest, rewrite('', true)) : [];
    });
    return [...rests, mapped(message, toHost) as Message];
  }
}

function withDelta({ method, params }: Message, delta: string): Message[] {
  return delta ? [{ method, params: { ...params, delta } }] : [];
}

function mapped(value: unknown, map: PathMap, isPath = false): unknown {
  if (typeof value === 'string') return isPath ? map.path(value) : value;
  if (Array.isArray(value)) return value.map((item) => mapped(item, map, isPath));
  if (!isFields(value) || [...HOST_INPUTS, 'skill'].includes(String(value.type))) return value;
  if (value.type === 'text' && typeof value.text === 'string') return mappedInput(value, value.text, map);
  const prose = PROSE_FIELDS[String(value.type)];
  const entries = Object.entries(value).map(([name, field]) => {
    if (FOREIGN_FIELDS.has(name)) return [name, field];
    if (name === prose && typeof field === 'string') return [name, map.text(field)];
    return [name, mapped(field, map, PATH_FIELDS.has(name))];
  });
  return Object.fromEntries(entries);
}

/** A text's elements are ranges of its bytes, which move when a path before them changes its length. */
function mappedInput(input: Fields, text: string, map: PathMap): Fields {
  if (objectsOf(input.text_elements).length === 0) return { ...input, text: map.text(text) };
  const bytes = Buffer.from(text);
  const moved = (offset: unknown): number => Buffer.byteLength(map.text(bytes.toString('utf8', 0, Number(offset))));
  const elements = objectsOf(input.text_elements).map((element) => {
    const { start, end } = fieldsOf(element.byteRange);
    return { ...element, byteRange: { start: moved(start), end: moved(end) } };
  });
  return { ...input, text: map.text(text), text_elements: elements };
}

/** Only the headers change. A hunk's lines are the file's own, and may look like headers. */
function mappedDiff(diff: string, map: PathMap): string {
  return diff.replaceAll(/^diff --git .*(\n(?!@@|diff --git ).*)*/gm, (header) =>
    header.replaceAll(/( [ab]\/)(\/.*?)(?= b\/|$)/gm, (_, side: string, file: string) => side + map.path(file)),
  );
}
