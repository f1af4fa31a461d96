import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import path from 'node:path';
import { type Need, valueOf } from '../../../lib/access/credential-store.ts';
import { Failure } from '../../../lib/system/errors.ts';
import { type Fields, objectsOf } from '../../../lib/system/fields.ts';
import { errorLine, namedTextPage, pageOffset } from '../../frame/results.ts';
import { type PackHost, type PackSetup, type Tool, tool, type ToolCall } from '../../frame/tool.ts';
import { locateProgram, type Program } from '../documents/program.ts';
import { DocumentServer } from '../documents/server.ts';
import { readSource, type SourceFile, withCopy } from '../documents/sources.ts';

const TOKEN: Need = { name: 'MINERU_API_TOKEN', describe: "The server's own name for the key", isSecret: true };
const KEY: Need = {
  name: 'MINERU_API_KEY',
  describe: 'The token from https://mineru.net; without one, a document may have 20 pages and 10 MB',
  isSecret: true,
  isOptional: true,
  fallbacks: [TOKEN.name],
};
const ENDINGS = 'pdf doc docx ppt pptx xls xlsx html htm png jpg jpeg jp2 webp gif bmp'.split(' ');
const KEPT_CHARACTERS = 32_000_000;
/** How much text one result shows, shared among its documents. */
const OPENING_CHARACTERS = 20_000;

const source = z.string().min(1).max(4096);
const pages = z.string().regex(/^[1-9]\d{0,4}(-[1-9]\d{0,4})?$/, 'Expected N or N-M');
const parsing = z.strictObject({
  file_sources: z
    .array(z.union([source, z.strictObject({ source, pages: pages.optional() })]))
    .min(1)
    .max(10)
    .describe('Files in the workspace, or URLs. `pages`, such as `1-5`, is for a PDF; all of the file is uploaded.'),
  enable_ocr: z.boolean().optional().describe('Needs a key. Leave it out, and MinerU decides.'),
  language: z.string().max(20).optional().describe('From get_ocr_languages. MinerU assumes Chinese and English.'),
  output_dir: source.optional().describe('A folder of the workspace, to save the Markdown in as KEY.md.'),
});

export const setup: PackSetup = {
  needs: [KEY],
  check(settings) {
    const key = agreedKey();
    locateProgram(mineruWith(key), settings);
    const problem = `${KEY.name} is not set, so a document may have 20 pages and 10 MB.`;
    return key ? [] : [{ problem, fix: 'Run `codex-devpod tools auth mineru`.', isOptional: true }];
  },
};

export function makeTools(host: PackHost): Tool[] {
  const documents = new Map<string, string>();

  /** Each call starts its own server, which reads its key only at the start and holds nothing for later calls. */
  async function withServer(signal: AbortSignal, use: (server: DocumentServer) => Promise<Fields>): Promise<Fields> {
    const server = new DocumentServer(mineruWith(agreedKey()), host.settings, host.hostFolders());
    try {
      await server.ready(signal);
      return await use(server);
    } finally {
      server.stop();
    }
  }

  async function parseAll(server: DocumentServer, input: z.output<typeof parsing>, call: ToolCall): Promise<Fields> {
    const { file_sources: entries, output_dir: folder, ...options } = input;
    const results: Fields[] = [];
    // One at a time, since the server gives a batch's results in the order in which they finish.
    for (const entry of entries) {
      const { source: given, pages } = typeof entry === 'string' ? { source: entry, pages: undefined } : entry;
      const result: Fields = { source: given.slice(0, 200) };
      results.push(result);
      try {
        const document = await readSource(given, ENDINGS, call);
        const markdown = await parse(server, document, { pages, ...options }, call.signal);
        const key = `${document.stem}-${randomBytes(4).toString('hex')}`;
        keep(documents, key, markdown);
        Object.assign(result, { document_key: key }, markdownPage(markdown, 0, OPENING_CHARACTERS / entries.length));
        if (folder) result.md_file = await call.files.write(path.posix.join(folder, `${key}.md`), markdown);
      } catch (error) {
        // A later failure must not lose the documents that have been parsed, and perhaps paid for.
        if (!(error instanceof Failure) || (entries.length === 1 && !result.document_key)) throw error;
        result.error = errorLine(error);
      }
    }
    // Without a key, MinerU's server drops this option and says nothing.
    const isIgnored = options.enable_ocr !== undefined && !agreedKey();
    return { results, note: isIgnored ? `\`enable_ocr\` had no effect: it needs ${KEY.name}.` : undefined };
  }

  return [
    tool({
      name: 'parse_documents',
      description:
        'Uploads PDFs, Office files or images to mineru.net, a third party, and gives the start of each as Markdown. Use it when Docling is not there, or has failed.',
      input: parsing,
      effect: 'sends',
      isUntrusted: true,
      preview: () => Promise.resolve({ 'uploads to': `mineru.net, ${agreedKey() ? 'with your key' : 'with no key'}` }),
      run: (input, call) => withServer(call.signal, (server) => parseAll(server, input, call)),
    }),
    tool({
      name: 'read_parsed_document',
      description: 'Gives more of a document from parse_documents. Uploads nothing.',
      input: z.strictObject({ document_key: z.string().max(200), offset: pageOffset }),
      effect: 'reads',
      isUntrusted: true,
      run({ document_key: key, offset }) {
        const markdown = documents.get(key);
        if (markdown !== undefined) return markdownPage(markdown, offset);
        throw new Failure('unknown-document', `This session holds no document ${JSON.stringify(key)}.`, {
          fix: 'Get a key from parse_documents.',
        });
      },
    }),
    tool({
      name: 'get_ocr_languages',
      description: 'Lists the values of `language` for parse_documents. Uploads nothing.',
      effect: 'reads',
      run: (_input, { signal }) => withServer(signal, (server) => server.call('get_ocr_languages', {}, signal)),
    }),
  ];
}

function mineruWith(key: string | undefined): Program {
  return {
    title: 'MinerU',
    command: 'mineru-open-mcp',
    args: [],
    requirement: 'mineru-open-mcp==1.0.22',
    tools: ['parse_documents', 'get_ocr_languages'],
    variables: (folder) => ({ [TOKEN.name]: key, OUTPUT_DIR: folder, FASTMCP_CHECK_FOR_UPDATES: 'off' }),
  };
}

function agreedKey(): string | undefined {
  const [key, token] = [valueOf(KEY), valueOf(TOKEN)];
  if (!token || token === key) return key;
  throw new Failure('not-set-up', `${KEY.name} and ${TOKEN.name} differ.`, {
    fix: 'On the host, unset one, or forget the stored one with `codex-devpod tools auth mineru --remove`.',
  });
}

async function parse(
  server: DocumentServer,
  document: SourceFile,
  { pages, ...options }: Fields,
  signal: AbortSignal,
): Promise<string> {
  const answer = await withCopy(document, server.folder, (file) =>
    server.call('parse_documents', { file_sources: [{ source: file, pages }], ...options }, signal),
  );
  const [{ status, error, content, truncated, extract_path: whole } = answer] = objectsOf(answer.results);
  if (status !== 'success') throw await server.failure(String(error));
  return truncated ? readFile(path.join(server.folder, path.basename(String(whole))), 'utf8') : String(content);
}

/** Stores a document, and drops the oldest ones to make room. */
function keep(documents: Map<string, string>, key: string, markdown: string): void {
  let size = [...documents.values()].reduce((sum, text) => sum + text.length, markdown.length);
  for (const [oldest, text] of documents) {
    if (size <= KEPT_CHARACTERS) break;
    documents.delete(oldest);
    size -= text.length;
  }
  documents.set(key, markdown);
}

function markdownPage(markdown: string, offset: number, room?: number): Fields {
  return { characters: markdown.length, ...namedTextPage('markdown', markdown, offset, room) };
}
