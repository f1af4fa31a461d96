/** The parts that we use. The package declares its types under another name, and on top of the browser's. */
declare module '@mixmark-io/domino' {
  export interface Element {
    nodeName: string;
    textContent: string;
    parentNode: Element;
    firstElementChild: Element | null;
    lastElementChild: Element | null;
    nextElementSibling: Element | null;
    children: ArrayLike<Element>;
    closest(selector: string): Element | null;
    querySelector(selector: string): Element | undefined;
    querySelectorAll(selector: string): Element[];
    getAttribute(name: string): string | null;
    setAttribute(name: string, value: string): void;
    remove(): void;
  }

  export interface Document {
    title: string;
    documentElement: Element | null;
    body: Element | null;
  }

  export function createIncrementalHTMLParser(): {
    end(html: string): void;
    /** Gives whether there is more to parse. */
    process(shouldPause: () => boolean): boolean;
    document(): Document;
  };
}
