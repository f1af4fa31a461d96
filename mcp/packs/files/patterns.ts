import picomatch from 'picomatch';

/** A glob in two forms, so that ripgrep and every `find` give the same result. */
export interface NamePattern {
  /** A glob that ripgrep and `find` both understand, and that matches at least the wanted base names. */
  rough: string;
  /** The exact test. `path` is relative to the folder that is searched. */
  matches(path: string): boolean;
}

/** A glob with a slash matches the path, and one without matches the base name. */
export function namePattern(given: string | undefined, isCaseSensitive = false): NamePattern {
  const glob = given?.replace(/^\.?\//, '');
  if (!glob || glob === '*') return { rough: '*', matches: () => true };
  const options = { dot: true, nonegate: true, noextglob: true, posix: true, flags: isCaseSensitive ? 's' : 'is' };
  const fits = picomatch(glob.normalize().replaceAll(/(?<!\\)[()|]/g, '\\$&'), options);
  const nameOf = (path: string): string => path.slice(path.lastIndexOf('/') + 1);
  const certain = /[{[\\]/.test(glob) ? `*${/[\w.-]*$/.exec(glob)?.[0]}` : nameOf(glob).normalize();
  const rough = certain.replaceAll(/[^\w.-]+/g, '*').replaceAll(/[a-z]/gi, eitherCase);
  const isForPath = given?.includes('/');
  return { rough: rough || '*', matches: (path) => fits((isForPath ? path : nameOf(path)).normalize()) };
}

/** Escapes a folder's name, so that only `*` is special in it. */
export function folderPattern(name: string): string {
  return name.replace(/\/$/, '').replaceAll(/[?[\]{}\\ ]/g, '\\$&');
}

/** Literal text as an expression that ripgrep, grep and awk read alike, whatever their locale. */
export function literalExpression(text: string, isCaseSensitive: boolean): string {
  const spell = (character: string): string =>
    isCaseSensitive || !/\p{L}/u.test(character)
      ? character.replace(/[.*+?()[\]{}|^$\\]/, '\\$&')
      : eitherCase(character);
  return [...text].map(spell).join('');
}

function eitherCase(letter: string): string {
  const forms = [...new Set([letter, letter.toLowerCase(), letter.toUpperCase()])];
  if (/^[a-z]$/i.test(letter)) return `[${forms.join('')}]`;
  return `(${forms.filter((form) => form.length === letter.length).join('|')})`;
}
