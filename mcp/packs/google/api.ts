import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { askToAuthorize } from '../../../lib/access/credential-store.ts';
import {
  exchange,
  type HttpRequest,
  type HttpResponse,
  jsonOf,
  readWhole,
  statusFailure,
  urlOf,
} from '../../../lib/http/request.ts';
import { Failure, hasCode } from '../../../lib/system/errors.ts';
import { requestTokens, requiredGrant } from './grant.ts';
import { googleUrl, type Product } from './product.ts';

const EXPIRY_MARGIN_MS = 60_000;
const RESUME_INCOMPLETE = 308;
const RATE_LIMITS = ['rateLimitExceeded', 'userRateLimitExceeded'];
/** These waits add up to more than the minute over which Google counts a quota. */
const BACK_OFF_MS = [1000, 2000, 4000, 8000, 16_000, 32_000];

export type GoogleRequest = Omit<HttpRequest, 'service'>;

type Reader<Result> = (response: HttpResponse<Readable>) => Promise<Result>;

interface Access {
  refreshToken: string;
  token: Promise<string>;
  expiresAt: number;
}

interface ErrorBody {
  error?: { message?: string; errors?: { reason?: string }[] };
}

/** One product's REST API, as the user who signed in. */
export class GoogleApi {
  readonly product: Product;
  #access: Access | undefined;

  constructor(product: Product) {
    this.product = product;
  }

  get url(): ReturnType<typeof urlOf> {
    return urlOf(googleUrl(this.product.origin, this.product.path));
  }

  async json<Result>(request: GoogleRequest): Promise<Result> {
    const body = jsonOf(await this.send(request));
    if (body !== undefined) return body as Result;
    throw new Failure('bad-answer', `${this.product.title} did not answer with JSON.`, { fix: 'Try again later.' });
  }

  send(request: GoogleRequest): Promise<HttpResponse> {
    return this.stream(request, readWhole);
  }

  /** `read` gets only successful responses. A request that is safe to repeat waits out a rate limit. */
  async stream<Result>(request: GoogleRequest, read: Reader<Result>): Promise<Result> {
    const { method = 'GET', isRepeatable = method === 'GET', signal } = request;
    for (const waitMs of isRepeatable ? BACK_OFF_MS : []) {
      try {
        return await this.#authorized(request, read);
      } catch (error) {
        if (!hasCode(error, 'rate-limited')) throw error;
      }
      // The jitter keeps requests that were refused together from retrying together.
      await sleep(waitMs * (1 + Math.random() / 4), undefined, { signal });
    }
    return this.#authorized(request, read);
  }

  /** Asks Google whether the sign-in still holds. */
  async verify(): Promise<void> {
    this.#access = undefined;
    await this.#currentAccess().token;
  }

  async #authorized<Result>(request: GoogleRequest, read: Reader<Result>): Promise<Result> {
    const attempt = async (access: Access): Promise<Result> => {
      const headers = { ...request.headers, authorization: `Bearer ${await access.token}` };
      return exchange({ ...request, headers, service: this.product.title }, async (response) => {
        if (response.status < 300 || response.status === RESUME_INCOMPLETE) return read(response);
        throw explain(this.product, await readWhole(response));
      });
    };
    const access = this.#currentAccess();
    try {
      return await attempt(access);
    } catch (error) {
      if (!hasCode(error, 'http-401')) throw error;
      // Google has carried out nothing, so even a send may be repeated.
      access.expiresAt = 0;
      return attempt(this.#currentAccess());
    }
  }

  #currentAccess(): Access {
    const { refreshToken } = requiredGrant(this.product);
    if (this.#access?.refreshToken === refreshToken && this.#access.expiresAt > Date.now()) return this.#access;
    const form = { grant_type: 'refresh_token', refresh_token: refreshToken };
    // Calls share this request, so it follows no single call's signal. It has its own deadline.
    const { signal } = new AbortController();
    const token = requestTokens(this.product, form, askToAuthorize(this.product.pack), signal).then((tokens) => {
      access.expiresAt = Date.now() + tokens.expires_in * 1000 - EXPIRY_MARGIN_MS;
      return tokens.access_token;
    });
    const access = { refreshToken, token, expiresAt: Infinity };
    token.catch(() => (access.expiresAt = 0));
    return (this.#access = access);
  }
}

function explain({ title, pack }: Product, response: HttpResponse): Failure {
  const { error } = (jsonOf(response) ?? {}) as ErrorBody;
  const { code, message, fix } = statusFailure(title, response, error?.message?.replace(/\.?$/, '.'));
  const reason = error?.errors?.[0]?.reason ?? '';
  // A rate limit comes as 403 or 429. With Retry-After, the HTTP client has waited already or found it too long.
  const isLimited = response.status === 429 ? !response.headers['retry-after'] : RATE_LIMITS.includes(reason);
  if (isLimited) return new Failure('rate-limited', message, { fix: 'Try again in a minute.' });
  const fixes: Record<string, string> = {
    authError: askToAuthorize(pack),
    insufficientPermissions: askToAuthorize(pack),
    accessNotConfigured: `Ask the user to enable the ${title} API in the client's Google Cloud project.`,
    storageQuotaExceeded: 'Tell the user that their storage is full.',
    exportSizeLimitExceeded: 'Google exports up to 10 MB. Try a plainer format, or ask the user to download it.',
    conditionNotMet: 'Someone has just changed it. Read it again first.',
    notFound: 'Check the id.',
  };
  return new Failure(code, message, { fix: fixes[reason] ?? fix });
}
