const MOST_ITEMS = 1000;
const MOST_CHARACTERS = 2 ** 20;
const LONGEST_TEXT = 16_384;

/** Keeps the first items that fit, with long texts cut, and counts the rest. */
export class BoundedList {
  readonly items: unknown[] = [];
  omitted = 0;
  #characters = 0;

  add(item: unknown): void {
    if (this.omitted === 0) {
      const text = JSON.stringify(item, (_name, value: unknown) => shortened(value));
      this.#characters += text.length;
      if (this.items.length < MOST_ITEMS && this.#characters <= MOST_CHARACTERS)
        return void this.items.push(JSON.parse(text));
    }
    this.omitted++;
  }
}

function shortened(value: unknown): unknown {
  if (typeof value !== 'string' || value.length <= LONGEST_TEXT) return value;
  const half = LONGEST_TEXT / 2;
  return `${value.slice(0, half)}\n[${value.length - LONGEST_TEXT} characters left out]\n${value.slice(-half)}`.toWellFormed();
}
