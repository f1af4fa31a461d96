import { styleText } from 'node:util';
import { caller } from '../system/caller.ts';
import { printable, printableInColor } from '../system/printable.ts';

/** Prints a command's result, less anything that could drive the terminal. */
export function print(text: string): void {
  printAsIs(printable(text));
}

/** Prints output that a program may read, unchanged. A terminal gets only its text and colour. */
export function printAsIs(text: string): void {
  const { stdout } = caller().stdio;
  stdout.write(`${stdout.isTTY ? printableInColor(text) : text}\n`);
}

export function printJson(value: unknown): void {
  printAsIs(jsonText(value));
}

/** Prints the list of the items' records one at a time, since one string may be too short for them all. */
export function printJsonList<Item>(items: Iterable<Item>, recordOf: (item: Item) => unknown): void {
  let previous: string | undefined;
  for (const item of items) {
    printAsIs(previous === undefined ? '[' : `${previous},`);
    previous = jsonText([recordOf(item)]).slice('[\n'.length, -'\n]'.length);
  }
  printAsIs(previous === undefined ? '[]' : `${previous}\n]`);
}

export function jsonText(value: unknown): string {
  return JSON.stringify(value, undefined, 2);
}

/** One line for each fact that has a value, with the names padded to `width`. */
export function factLines(facts: Record<string, string | number | false | null | undefined>, width: number): string[] {
  return Object.entries(facts).flatMap(([name, value]) => (value ? `${name.padEnd(width)} ${value}` : []));
}

/** The text in a style, if stdout is a terminal that takes colour. */
export function emphasized(text: string, style: Parameters<typeof styleText>[0] = 'bold'): string {
  const { stdio, env } = caller();
  return stdio.stdout.isTTY && !env.NO_COLOR ? styleText(style, text) : text;
}
