// Git's configuration syntax. Texts have one character for each byte.

/** One assignment, and where it lies in its file. */
export interface Setting {
  /** As `git config --list` gives it. `UNREADABLE` stands for the rest of a file, from a syntax error on. */
  key: string;
  /** Null for a key with no `=`. */
  value: string | null;
  start: number;
  end: number;
}

export type Assignment = Pick<Setting, 'key' | 'value'>;

export const UNREADABLE = '(text that git cannot read)';

const BYTE_ORDER_MARK = '\xef\xbb\xbf';
const FILLER = /[ \t\r\n]+|[#;][^\n]*/y;
const SECTION = /\[([a-z\d.-]+)(?:[ \t\r]+"((?:[^"\\\n\0]|\\[^\n\0])*)")?\]/iy;
const NAME = /([a-z][a-z\d-]*)[ \t]*(?:(=)|(?=\r?\n|$))/iy;
const VALUE_PART = /\\\r?\n|\\[tbn\\"]|\\$|[^\\\n\0]/y;
const ESCAPES: Record<string, string> = { '\\t': '\t', '\\b': '\b', '\\n': '\n', '\\\\': '\\', '\\"': '"' };

/** Text that cannot be parsed becomes one `UNREADABLE` setting, so that no text is passed over. */
export function parseGitConfig(text: string): Setting[] {
  const settings: Setting[] = [];
  let section: string | undefined;
  let at = text.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK.length : 0;
  while (at < text.length) {
    const header = matchAt(SECTION, text, at);
    const passed = header ?? matchAt(FILLER, text, at);
    if (header) section = sectionOf(header);
    if (passed) {
      at += passed[0].length;
      continue;
    }
    const setting = section === undefined ? undefined : readSetting(text, at, section);
    if (!setting) return [...settings, { key: UNREADABLE, value: text.slice(at), start: at, end: text.length }];
    settings.push(setting);
    at = setting.end;
  }
  return settings;
}

/** Cuts `settings`, which are in the order of the text, out of the text. All else stays as it is. */
export function withoutSettings(text: string, settings: Setting[]): string {
  let kept = '';
  let at = 0;
  for (const { start, end } of settings) {
    let indent = start;
    while (indent > at && ' \t'.includes(text.charAt(indent - 1))) indent--;
    const hasOwnLine = text[indent - 1] === '\n' && text[end] === '\n';
    kept += text.slice(at, indent);
    at = hasOwnLine ? end + 1 : end;
  }
  return kept + text.slice(at);
}

export function withSettings(text: string, settings: Assignment[]): string {
  if (settings.length === 0) return text;
  // A last line that ends in a backslash continues on the next line.
  const gap = /\\\r?\n?$/.test(text.slice(-3)) ? '\n\n' : text === '' || text.endsWith('\n') ? '' : '\n';
  return text + gap + settings.map(render).join('');
}

function render({ key, value }: Assignment): string {
  if (key === UNREADABLE) return value ?? '';
  const [, section, subsection, name] = /^([^.]*)(?:\.(.*))?\.([^.]*)$/s.exec(key) ?? [];
  const quote = (text: string): string => `"${text.replaceAll(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  const header = subsection === undefined ? section : `${section} ${quote(subsection)}`;
  return `[${header}]\n\t${name}${value === null ? '' : ` = ${quote(value)}`}\n`;
}

function sectionOf([, name = '', subsection]: RegExpExecArray): string {
  return name.toLowerCase() + (subsection === undefined ? '' : `.${subsection.replaceAll(/\\(.)/gs, '$1')}`);
}

function readSetting(text: string, start: number, section: string): Setting | undefined {
  const [whole, name, equals] = matchAt(NAME, text, start) ?? [];
  if (whole === undefined) return undefined;
  const key = `${section}.${name?.toLowerCase()}`;
  const read = equals ? readValue(text, start + whole.length) : { value: null, end: start + whole.length };
  return read && { key, start, ...read };
}

function readValue(text: string, from: number): Pick<Setting, 'value' | 'end'> | undefined {
  let value = '';
  let spaces = '';
  let isQuoted = false;
  let at = from;
  while (at < text.length && text[at] !== '\n') {
    const part = matchAt(VALUE_PART, text, at)?.[0];
    if (part === undefined) return undefined;
    if (!isQuoted && '#;'.includes(part)) return { value, end: at + (matchAt(FILLER, text, at)?.[0].length ?? 0) };
    at += part.length;
    if (!isQuoted && ' \t\r'.includes(part)) {
      if (value) spaces += part;
      continue;
    }
    if (part === '"') isQuoted = !isQuoted;
    value += spaces + (part === '"' ? '' : part.startsWith('\\') ? (ESCAPES[part] ?? '') : part);
    spaces = '';
  }
  return isQuoted ? undefined : { value, end: at };
}

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}
