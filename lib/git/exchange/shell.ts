import { randomBytes } from 'node:crypto';
import { createReadStream, statSync } from 'node:fs';
import exchangeScript from '../../../remote-scripts/git-exchange.sh';
import { escapedLine, type Link, startScript } from '../../link/link.ts';
import { withDeadline } from '../../system/deadline.ts';
import { Failure } from '../../system/errors.ts';
import { printable } from '../../system/printable.ts';
import { keepTail, type Process } from '../../system/processes.ts';
import { readThrough } from '../../system/read-through.ts';

const REQUEST_LIMIT_MS = 30 * 60_000;
/** Large enough for a listing of a million refs. */
const TEXT_LIMIT_BYTES = 128 * 2 ** 20;

export interface Streams {
  /** Bytes as Latin-1 text, or a file on the host. */
  input?: string | { file: string };
  /** Receives the output as it comes. The result is then empty. */
  onOutput?: (chunk: Buffer) => void;
  timeoutMs?: number;
}

interface ShellOptions {
  /** The folder to make a scratch folder in. Default: the usual one. */
  scratchBase?: string;
  /** Shell text that defines more functions. */
  functions?: string;
}

interface Running {
  process: Process;
  log(): string;
}

/**
 * `git-exchange.sh` at the other end of a Link. It starts on first use, and again after it has ended. Code, input and
 * output have one character for each byte, since git's names need not be UTF-8.
 */
export class GitShell {
  /** For messages: `the host` or `the workspace`. */
  readonly name: string;
  readonly #link: () => Link | Promise<Link>;
  readonly #options: ShellOptions;
  readonly #tag = randomBytes(12).toString('hex');
  #running: Promise<Running> | undefined;

  constructor(name: string, link: () => Link | Promise<Link>, options: ShellOptions = {}) {
    this.name = name;
    this.#link = link;
    this.#options = options;
  }

  start(): Promise<Running> {
    if (this.#running) return this.#running;
    const running = (this.#running = this.#launch());
    const forget = (): void => {
      if (this.#running === running) this.#running = undefined;
    };
    running.then(({ process }) => process.exited).then(forget, forget);
    return running;
  }

  /** Runs shell code, one request at a time, and gives its output. A status other than 0 is a failure. */
  async run(code: string, streams: Streams = {}): Promise<string> {
    const { timeoutMs = REQUEST_LIMIT_MS } = streams;
    const late = (): Failure => this.#broken(`did not answer within ${timeoutMs / 1000} s.`);
    const answering = this.start().then((running) => this.#request(running, code, streams));
    const { status, output, errors } = await withDeadline(answering, timeoutMs, late).catch((error: unknown) => {
      this.close();
      throw error;
    });
    if (status === 0) return output;
    throw new Failure('git-failed', `Git failed in ${this.name}: ${errors || `status ${status}`}`, {
      fix: 'Correct the cause.',
    });
  }

  /** Ends the shell. A request that is under way still runs to its end, so that it leaves no lock. */
  close(): void {
    this.#running?.then(
      ({ process }) => {
        process.stdin.end();
        process.stdout.destroy();
      },
      () => undefined,
    );
    this.#running = undefined;
  }

  async #launch(): Promise<Running> {
    const { scratchBase = '', functions = '' } = this.#options;
    // The scratch folder has an id of its own: git's messages may name it, and must never contain the tag.
    const variables = { tag: this.#tag, scratch_id: randomBytes(8).toString('hex'), scratch_base: scratchBase };
    const process = await startScript(await this.#link(), { text: `${functions}\n${exchangeScript}`, variables });
    const running = { process, log: keepTail(process.stderr) };
    await this.#read(running, () => undefined);
    return running;
  }

  async #request(
    running: Running,
    code: string,
    { input = '', onOutput }: Streams,
  ): Promise<{ status: number; output: string; errors: string }> {
    const { stdin } = running.process;
    const isText = typeof input === 'string';
    stdin.write(`${isText ? input.length : statSync(input.file).size} ${escapedLine(code)}`);
    if (isText) stdin.write(input, 'latin1');
    const source = isText ? undefined : createReadStream(input.file);
    source?.on('error', () => stdin.end()).pipe(stdin, { end: false });
    try {
      const output = await this.#read(running, onOutput);
      const [, status, errors = ''] = /^(\d+) (.*)/s.exec((await this.#read(running)).toString()) ?? [];
      return { status: Number(status), output: output.toString('latin1'), errors: printable(errors.trim()) };
    } finally {
      source?.destroy();
    }
  }

  /** Reads the output up to the next tag. */
  #read({ process, log }: Running, onOutput?: Streams['onOutput']): Promise<Buffer> {
    return new Promise((resolve, reject) => {
      const chunks: Buffer[] = [];
      let size = 0;
      const collect = (chunk: Buffer): void => {
        if ((size += chunk.length) > TEXT_LIMIT_BYTES)
          throw this.#broken(`printed more than ${TEXT_LIMIT_BYTES / 2 ** 20} MiB.`);
        chunks.push(chunk);
      };
      // The last bytes are held back, since they may be the tag.
      let held: Buffer = Buffer.alloc(0);
      const take = (chunk: Buffer): void => {
        const bytes = Buffer.concat([held, chunk]);
        held = bytes.subarray(-this.#tag.length);
        try {
          (onOutput ?? collect)(bytes.subarray(0, bytes.length - held.length));
        } catch (error) {
          process.stdout.destroy();
          reject(error as Error);
        }
      };
      void readThrough(process.stdout, this.#tag, take).then((isWhole) =>
        isWhole ? resolve(Buffer.concat(chunks)) : reject(this.#broken(`was cut off. ${printable(log())}`)),
      );
    });
  }

  #broken(problem: string): Failure {
    return new Failure('git-cut-off', `Git in ${this.name} ${problem}`.trim(), {
      fix: `Check that ${this.name} is running and has free disk space.`,
    });
  }
}
