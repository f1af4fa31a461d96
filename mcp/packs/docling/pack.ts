import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import path from 'node:path';
import { Failure } from '../../../lib/system/errors.ts';
import type { Fields } from '../../../lib/system/fields.ts';
import { namedTextPage, pageOffset } from '../../frame/results.ts';
import { type PackHost, type PackSetup, type Tool, tool } from '../../frame/tool.ts';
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

/** Keeps one Docling server for the session, since converted documents live in that server's memory. */
export function makeTools(host: PackHost): Tool[] {
  const keys = new Set<string>();
  let current: DocumentServer | undefined;
  /** The last answer, so that turning a page does not export the whole document again. */
  let last: { question: string; text: string } | undefined;
  host.cleanup.add(() => current?.stop());

  function started(): DocumentServer {
    if (current && !current.hasEnded) return current;
    keys.clear();
    return (current = new DocumentServer(DOCLING, host.settings, host.hostFolders()));
  }

  function holderOf(key: string): DocumentServer {
    if (current && !current.hasEnded && keys.has(key)) return current;
    throw new Failure('unknown-document', `Docling holds no document ${JSON.stringify(key)}.`, {
      fix: `Keys last until the session ends or a call is cancelled. Get one from ${CONVERT}.`,
    });
  }

  return [
    tool({
      name: CONVERT,
      description:
        "Converts a PDF, an Office file, a web page or an image on the user's own machine, and gives a `document_key` to read it by. Try this before MinerU, which uploads the document.",
      input: z.strictObject({ source: z.string().min(1).max(4096).describe('A file in the workspace, or a URL.') }),
      effect: 'reads',
      async run({ source: given }, call) {
        const { signal } = call;
        const source = await readSource(given, ENDINGS, call);
        checkContent(source);
        signal.throwIfAborted();
        const server = started();
        await server.ready(signal);
        const answer = await withCopy(source, server.folder, (file) => server.call(CONVERT, { source: file }, signal));
        keys.add(String(answer.document_key));
        return { document_key: answer.document_key, from_cache: answer.from_cache };
      },
    }),
    ...READERS.map(({ field, ...definition }) =>
      tool({
        ...definition,
        effect: 'reads',
        isUntrusted: true,
        async run({ offset, ...input }, { signal }) {
          const question = JSON.stringify([definition.name, input]);
          if (last?.question !== question) {
            const answer = await holderOf(input.document_key).call(definition.name, input, signal);
            last = { question, text: String(answer[field]) };
          }
          return { characters: last.text.length, ...namedTextPage(field, last.text, offset) };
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
      async run({ document_key: key, output_dir: folder }, { files, signal }) {
        const server = holderOf(key);
        const answer = await server.call(SAVE, { document_key: key }, signal);
        const saved: Fields = {};
        for (const field of ['md_file', 'json_file']) {
          const name = path.basename(String(answer[field]));
          const content = await readFile(path.join(server.folder, name));
          saved[field] = await files.write(path.posix.join(folder, name), content);
        }
        return saved;
      },
    }),
  ];
}
