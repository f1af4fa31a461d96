import { randomBytes } from 'node:crypto';
import { type Node, parseTree } from 'jsonc-parser';
import { anyOf } from './patterns.ts';
import { numberInPython } from './python.ts';

/**
 * Carries data through a template unharmed. Characters that could start a control token, and numbers that JavaScript
 * would print differently from Python, travel as placeholders that no filter changes and nobody can guess.
 */
export class Shield {
  readonly #mark = `Z${randomBytes(9).toString('hex')}`;
  readonly #placeholder = new RegExp(`${this.#mark}c(\\d+)Z|(["']?)${this.#mark}n([\\w.+-]+?)Z\\2`, 'g');
  readonly #risky: RegExp;

  constructor(controlTokens: string[]) {
    this.#risky = new RegExp(anyOf(new Set(controlTokens.map((token) => token.charAt(0)))), 'g');
  }

  text(text: string): string {
    return text.replaceAll(this.#risky, (character) => this.#hide(character));
  }

  /** The value of a valid JSON text. */
  json(source: string): unknown {
    const valueOf = (node: Node | undefined): unknown => {
      const children = node?.children ?? [];
      switch (node?.type) {
        case 'object':
          return Object.fromEntries(children.map(({ children: [key, value] = [] }) => [keyOf(key), valueOf(value)]));
        case 'array':
          return children.map(valueOf);
        case 'string':
          return this.text(String(node.value));
        case 'number': {
          const printed = numberInPython(source.slice(node.offset, node.offset + node.length));
          return printed === String(node.value) ? node.value : `${this.#mark}n${printed}Z`;
        }
        default:
          return node?.value;
      }
    };
    // JavaScript would move keys that are numbers to the front.
    const keyOf = (key: Node | undefined): string =>
      this.text(String(key?.value)).replace(/^\d/, (digit) => this.#hide(digit));
    return valueOf(parseTree(source));
  }

  reveal(text: string): string {
    return text.replaceAll(
      this.#placeholder,
      (_, code: string, _quote, number?: string) => number ?? String.fromCharCode(Number(code)),
    );
  }

  #hide(character: string): string {
    return `${this.#mark}c${character.charCodeAt(0)}Z`;
  }
}
