import { askToAuthorize } from '../../../lib/access/credential-store.ts';
import { Failure, messageOf, usageFailure } from '../../../lib/system/errors.ts';
import { webUrl } from './addresses.ts';
import { fetchPageText, type Page, type PageOptions } from './fetch.ts';
import { throughWraith, wraithUrl } from './wraith.ts';

const AT_ONCE = 5;
const KEPT_CHARACTERS = 16_000_000;

export type PageResult =
  { url: string; page: Page; error?: undefined } | { url: string; page?: undefined; error: string };

interface PageRequest extends PageOptions {
  seconds: number;
  /** Above 0, the agent is continuing a text, and gets the same copy that it started on. */
  offset?: number;
}

/** Reads pages for one session, and keeps the latest. */
export class Crawler {
  readonly #kept = new Map<string, Page>();

  read(url: string, order: PageRequest, signal: AbortSignal): Promise<Page> {
    checkPossible(order);
    return this.#read(url, order, signal, AbortSignal.timeout(order.seconds * 1000));
  }

  /** Reads pages under one shared deadline. A page that fails does not fail the others. */
  async readAll(urls: string[], order: PageRequest, signal: AbortSignal): Promise<PageResult[]> {
    checkPossible(order);
    const [waiting, deadline] = [urls.entries(), AbortSignal.timeout(order.seconds * 1000)];
    const outcomes: PageResult[] = [];
    const work = async (): Promise<void> => {
      for (const [index, url] of waiting)
        outcomes[index] = await this.#read(url, order, signal, deadline).then(
          (page) => ({ url, page }),
          (error: unknown) => ({ url, error: messageOf(error) }),
        );
    };
    await Promise.all(Array.from({ length: AT_ONCE }, work));
    signal.throwIfAborted();
    return outcomes;
  }

  async #read(given: string, order: PageRequest, signal: AbortSignal, deadline: AbortSignal): Promise<Page> {
    const url = webUrl(given);
    const key = JSON.stringify([url, order.format, order.runsScripts ?? false, order.script]);
    const kept = order.offset ? this.#kept.get(key) : undefined;
    try {
      return this.#keep(key, kept ?? (await load(url, order, AbortSignal.any([signal, deadline]))));
    } catch (cause) {
      if (!deadline.aborted || cause instanceof Failure) throw cause;
      const fix = 'Try again with a longer `timeout`.';
      throw new Failure('timeout', `${url.host} was not read within ${order.seconds} s.`, { fix, cause });
    }
  }

  #keep(key: string, page: Page): Page {
    this.#kept.delete(key);
    let size = 0;
    for (const [other, { text }] of [...this.#kept].reverse())
      if ((size += other.length + text.length) > KEPT_CHARACTERS) this.#kept.delete(other);
    this.#kept.set(key, page);
    return page;
  }
}

function checkPossible({ runsScripts, hasScreenshot, script }: PageOptions): void {
  // Wraith would silently skip the script.
  if (script && runsScripts === false)
    throw usageFailure('A script needs JavaScript.', 'Leave `javascript_enabled` out.');
  if (wraithUrl() || !(runsScripts || hasScreenshot || script)) return;
  throw new Failure('not-set-up', 'JavaScript and screenshots need a Wraith server, and none is set up.', {
    fix: `Call again without them, or: ${askToAuthorize('web')}`,
  });
}

async function load(url: URL, order: PageOptions, signal: AbortSignal): Promise<Page> {
  const wraith = wraithUrl();
  if (wraith) return throughWraith(wraith, url, order, signal);
  const { url: reached, text, isHtml } = await fetchPageText(url, signal);
  if (!isHtml || order.format === 'html') return { url: reached.href, text };
  const { toMarkdown } = await import('./markdown.ts');
  return { url: reached.href, ...toMarkdown(text, reached, order.format === 'enhanced') };
}
