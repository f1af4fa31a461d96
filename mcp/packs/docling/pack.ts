import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import path from 'node:path';
import { Failure } from '../../../lib/system/errors.ts';
import type { Fields } from '../../../lib/system/fields.ts';
import { namedTextPage, pageOffset } from '../../frame/results.ts';
import { type PackHost, type PackSetup, type Tool, tool, type ToolCall } from '../../frame/tool.ts';
import { locateProgram, type Program, variablesNamed } from '../documents/program.ts';
import { DocumentServer } from '../documents/server.ts';
import { readSource, withCopy } from '../documents/sources.ts';
import { checkContent, ENDINGS } from './formats.ts';

const MODEL_VARIABLES = ['HF_HOME', 'HF_HUB_CACHE', 'HF_HUB_OFFLINE', 'HF_ENDPOINT', 'DOCLING_ARTIFACTS_PATH'];
const CONVERT = 'convert_document_into_docling_document';
const SAVE = 'save_docling_document';

const ofDocument = z.strictObject({ document_key: z.string().max(100).describe('From the conversion.') });
const paged = ofDocument.extend({ offset: pageOffset });

/** The tools that give a text, with the field of Docling's answer that holds it. */
const READERS = [
  {
    name: 'export_docling_document_to_markdown',
    description: 'Gives a converted document as Markdown, a page at a time.',
    input: paged,
    field: 'markdown',
  },
  {
    name: 'get_overview_of_document_anchors',
    description: "Gives a converted document's outline, with the anchor of each item.",
    input: paged,
    field: 'structure',
  },
  {
    name: 'search_for_text_in_document_anchors',
    description: 'Gives the anchors of the items that hold a text, in any letter case; else of those with its words.',
    input: paged.extend({ text: z.string().min(1).max(2000) }),
    field: 'result',
  },
  {
    name: 'get_text_of_document_item_at_anchor',
    description: 'Gives the text of one item of a converted document. For a table, read the Markdown.',
    input: paged.extend({
      document_anchor: z
        .string()
        .regex(/^#\/texts\/\d{1,9}$/, 'Expected an anchor such as #/texts/2')
        .describe('Such as `#/texts/2`.'),
    }),
    field: 'text',
  },
];

const DOCLING: Program = {
  title: 'Docling',
  command: 'docling-mcp-server',
  args: ['--transport', 'stdio', 'conversion', 'generation', 'manipulation'],
  requirement: "'docling-mcp[local]==3.3.0'",
  tools: [CONVERT, SAVE, ...READERS.map(({ name }) => name)],
  variables: (folder) => ({
    ...variablesNamed([...MODEL_VARIABLES, 'XDG_CACHE_HOME']),
    DOCLING_MCP_CONVERSION_MODE: 'local',
    DOCLING_DEVICE: 'cpu',
    OMP_NUM_THREADS: '4',
    CACHE_DIR: folder,
  }),
};

export const setup: PackSetup = {
  check(settings) {
    locateProgram(DOCLING, settings);
    return [];
  },
};

export function makeTools(host: PackHost): Tool[] {
  const docling = new Docling(host);
  return [
    tool({
      name: CONVERT,
      description:
        "Converts a PDF, an Office file, a web page or an image on the user's own machine, and gives a `document_key` to read it by. Try this before MinerU, which uploads the document.",
      input: z.strictObject({ source: z.string().min(1).max(4096).describe('A file in the workspace, or a URL.') }),
      effect: 'reads',
      run: ({ source }, call) => docling.convert(source, call),
    }),
    ...READERS.map(({ field, ...definition }) =>
      tool({
        ...definition,
        effect: 'reads',
        isUntrusted: true,
        async run({ offset, ...input }, { signal }) {
          const all = await docling.read(definition.name, input, field, signal);
          return { characters: all.length, ...namedTextPage(field, all, offset) };
        },
      }),
    ),
    tool({
      name: SAVE,
      description: 'Saves a converted document in the workspace as KEY.md and KEY.json, and gives their paths.',
      input: ofDocument.extend({
        output_dir: z.string().min(1).max(4096).default('.').describe('A folder of the workspace.'),
      }),
      effect: 'changes',
      run: ({ document_key: key, output_dir: folder }, call) => docling.save(key, folder, call),
    }),
  ];
}

/** Keeps one Docling server for the session, since converted documents live in that server's memory. */
class Docling {
  readonly #host: PackHost;
  readonly #keys = new Set<string>();
  #server: DocumentServer | undefined;
  /** The last answer, so that turning a page does not export the whole document again. */
  #last: { question: string; text: string } | undefined;

  constructor(host: PackHost) {
    this.#host = host;
    host.cleanup.add(() => this.#server?.stop());
  }

  async convert(given: string, call: ToolCall): Promise<Fields> {
    const source = await readSource(given, ENDINGS, call);
    checkContent(source);
    call.signal.throwIfAborted();
    const server = this.#started();
    await server.ready(call.signal);
    const answer = await withCopy(source, server.folder, (file) => server.call(CONVERT, { source: file }, call.signal));
    this.#keys.add(String(answer.document_key));
    return { document_key: answer.document_key, from_cache: answer.from_cache };
  }

  async read(name: string, input: z.output<typeof ofDocument>, field: string, signal: AbortSignal): Promise<string> {
    const question = JSON.stringify([name, input]);
    if (this.#last?.question === question) return this.#last.text;
    const text = String((await this.#holderOf(input.document_key).call(name, input, signal))[field]);
    this.#last = { question, text };
    return text;
  }

  async save(key: string, folder: string, { files, signal }: ToolCall): Promise<Fields> {
    const server = this.#holderOf(key);
    const answer = await server.call(SAVE, { document_key: key }, signal);
    const saved: Fields = {};
    for (const field of ['md_file', 'json_file']) {
      const name = path.basename(String(answer[field]));
      saved[field] = await files.write(path.posix.join(folder, name), await readFile(path.join(server.folder, name)));
    }
    return saved;
  }

  #started(): DocumentServer {
    if (this.#server && !this.#server.hasEnded) return this.#server;
    this.#keys.clear();
    return (this.#server = new DocumentServer(DOCLING, this.#host.settings, this.#host.hostFolders()));
  }

  #holderOf(key: string): DocumentServer {
    if (this.#server && !this.#server.hasEnded && this.#keys.has(key)) return this.#server;
    throw new Failure('unknown-document', `Docling holds no document ${JSON.stringify(key)}.`, {
      fix: `Keys last until the session ends or a call is cancelled. Get one from ${CONVERT}.`,
    });
  }
}
