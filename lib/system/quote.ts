/** One word for a POSIX shell, whatever it holds. */
export function quote(word: string): string {
  if (word.includes('\0')) throw new TypeError('A shell word cannot hold a NUL character');
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`;
}

export function quoteCommand(words: readonly string[]): string {
  return words.map(quote).join(' ');
}

export function isShellName(name: string): boolean {
  return /^[A-Za-z_]\w*$/.test(name);
}

/** Shell lines that set each variable. This is how values reach our scripts. */
export function assignments(variables: Record<string, string>): string {
  return Object.entries(variables)
    .map(([name, value]) => {
      if (!isShellName(name)) throw new TypeError(`Not a shell variable name: ${name}`);
      return `${name}=${quote(value)}\n`;
    })
    .join('');
}
