import { usageFailure } from '../../../lib/system/errors.ts';
import type { SourceFile } from '../documents/sources.ts';

/** Docling detects a format from this many bytes. */
const HEAD_BYTES = 8192;
const IMAGE_STARTS = ['\x89PNG', '\xff\xd8\xff', 'II*\0', 'MM\0*', 'II+\0', 'MM\0+', 'BM'];

/** LaTeX, XML and Docling's own JSON are left out, since they can name other files on the host. */
const KINDS = [
  { title: 'a PDF', endings: ['pdf'], fits: (head: string) => /^(\xef\xbb\xbf)?[ \t\r\n]*%PDF-/.test(head) },
  { title: 'an Office file', endings: ['docx', 'pptx', 'xlsx'], fits: isOffice },
  { title: 'text', endings: ['html', 'htm', 'md', 'csv'], fits: isText },
  { title: 'an image', endings: ['png', 'jpg', 'jpeg', 'tif', 'tiff', 'bmp', 'webp'], fits: isImage },
];

export const ENDINGS = KINDS.flatMap(({ endings }) => endings);

/** Docling chooses its parser by the first bytes, so an ending alone does not keep a file from its other parsers. */
export function checkContent({ stem, ending, bytes }: SourceFile): void {
  const kind = KINDS.find(({ endings }) => endings.includes(ending));
  if (kind?.fits(bytes.toString('latin1', 0, HEAD_BYTES))) return;
  throw usageFailure(`${stem}.${ending} is not ${kind?.title}, by its first bytes.`, 'Check what the file really is.');
}

/** EPUB and OpenDocument files are ZIP archives too, whose first entry is `mimetype`. */
function isOffice(head: string): boolean {
  return head.startsWith('PK\x03\x04') && !head.startsWith('mimetype', 30);
}

/** A binary format has control characters in its header. UTF-16 has them too, and is known by its byte order mark. */
function isText(head: string): boolean {
  if (/^(\xff\xfe|\xfe\xff)/.test(head)) return true;
  const hasControls = [...head].some((byte) => byte < ' ' && !'\t\n\v\f\r\x1a\x1b'.includes(byte));
  return !hasControls && !/^(\{\\rtf|%PDF)/.test(head);
}

function isImage(head: string): boolean {
  return IMAGE_STARTS.some((start) => head.startsWith(start)) || /^RIFF[^]{4}WEBP/.test(head);
}
