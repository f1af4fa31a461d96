// Models are trained on what Python's Jinja renders. These are the places where JavaScript would differ.

// eslint-disable-next-line no-control-regex -- Python counts the four separator characters as space.
const SPACE = /[\p{White_Space}\x1c-\x1f]/u;
const ESCAPES: Record<string, string> = { '\\': '\\\\', '\n': '\\n', '\r': '\\r', '\t': '\\t', ' ': ' ' };

/** A JSON number, as Python prints it after reading it. */
export function numberInPython(source: string): string {
  if (/^-?\d+$/.test(source)) return source === '-0' ? '0' : source;
  const value = Number(source);
  if (value === 0) return Object.is(value, -0) ? '-0.0' : '0.0';
  const size = Math.abs(value);
  if (size < 1e-4 || size >= 1e16) return value.toExponential().replace(/e([+-])(\d)$/, 'e$10$2');
  return Number.isInteger(value) ? value.toFixed(1) : String(value);
}

export function strip(method: string, text = '', characters?: string | null): string {
  const isStripped = (at: number): boolean => characters?.includes(text.charAt(at)) ?? SPACE.test(text.charAt(at));
  let [start, end] = [0, text.length];
  while (method !== 'rstrip' && start < end && isStripped(start)) start++;
  while (method !== 'lstrip' && start < end && isStripped(end - 1)) end--;
  return text.slice(start, end);
}

/** `str()` of one of the Jinja library's values, whose members are wrapped. */
export function str(value: unknown): string {
  return typeof value === 'string' || value === undefined ? (value ?? '') : repr({ value });
}

function repr({ value }: { value: unknown }): string {
  if (typeof value === 'string') return quoted(value);
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  if (typeof value === 'number') return String(value);
  if (Array.isArray(value)) return `[${value.map(repr).join(', ')}]`;
  if (!(value instanceof Map)) return 'None';
  const members = [...(value as Map<string, { value: unknown }>)];
  return `{${members.map(([key, member]) => `${quoted(key)}: ${repr(member)}`).join(', ')}}`;
}

function quoted(text: string): string {
  const quote = text.includes("'") && !text.includes('"') ? '"' : "'";
  const escaped = text.replaceAll(/[\\\p{C}\p{Z}]/gu, (character) => {
    const hex = (character.codePointAt(0) ?? 0).toString(16);
    const [letter, width] = hex.length <= 2 ? ['x', 2] : hex.length <= 4 ? ['u', 4] : ['U', 8];
    return ESCAPES[character] ?? `\\${letter}${hex.padStart(width, '0')}`;
  });
  return quote + escaped.replaceAll(quote, `\\${quote}`) + quote;
}
