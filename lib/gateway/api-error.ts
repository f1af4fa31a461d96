import type { ClientErrorStatusCode, ServerErrorStatusCode } from 'hono/utils/http-status';
import { PROMPT_LIMIT_CHARACTERS } from '../runs/queue.ts';
import { adviceOf, messageOf } from '../system/errors.ts';
import type { Fields } from '../system/fields.ts';

type Status = ClientErrorStatusCode | ServerErrorStatusCode;

interface ApiErrorDetails {
  /** The request's field that is at fault. */
  param?: string;
  /** Nothing was done, and the same request may succeed later. */
  mayRetry?: boolean;
  /** What is known of the run, if there was one. */
  facts?: Fields;
}

/** An error response, which is thrown by a handler and written by `routes.ts`. */
export class ApiError extends Error {
  readonly status: Status;
  readonly code: string;
  readonly details: ApiErrorDetails;

  constructor(status: Status, code: string, message: string, details: ApiErrorDetails = {}) {
    super(message);
    this.status = status;
    this.code = code;
    this.details = details;
  }

  static from(error: unknown): ApiError {
    return error instanceof ApiError ? error : new ApiError(500, 'internal_error', messageOf(error));
  }

  /** OpenAI's own clients go by `x-should-retry`. Others go by the status alone. */
  get headers(): Record<string, string> {
    const { mayRetry = false } = this.details;
    return {
      'x-should-retry': String(mayRetry),
      ...(mayRetry && { 'retry-after': '2' }),
      ...(this.status === 401 && { 'www-authenticate': 'Bearer' }),
    };
  }

  get plainBody(): Fields {
    return { error: this.message, code: this.code, ...this.details.facts };
  }

  get openAiBody(): Fields {
    const type =
      this.status >= 500 ? 'server_error' : this.status === 429 ? 'rate_limit_error' : 'invalid_request_error';
    return { error: { message: this.message, type, param: this.details.param ?? null, code: this.code } };
  }
}

export function promptTooLong(): ApiError {
  const problem = `The prompt is over Codex's limit of ${PROMPT_LIMIT_CHARACTERS} characters.`;
  return new ApiError(413, 'request_too_large', `${problem} Put long text in a file in the workspace.`);
}

export function tooManyRequests(most: number): ApiError {
  const problem = `As many requests are running or waiting as CODEX_GATEWAY_MAX_REQUESTS allows (${most}).`;
  return new ApiError(429, 'too_many_requests', `${problem} Try again shortly.`, { mayRetry: true });
}

/** The store has refused a write, as on a full disk. */
export function notStored(error: unknown): ApiError {
  return new ApiError(507, 'not_stored', adviceOf(error), { mayRetry: true });
}

export function invalidRequest(message: string, param?: string): ApiError {
  return new ApiError(400, 'invalid_request', message, { param });
}
