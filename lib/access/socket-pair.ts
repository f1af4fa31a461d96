import { Duplex } from 'node:stream';

const BUFFER_BYTES = 2 ** 17;
/** For how long one side may go on delivering what the other wrote before it closed. */
const LINGER_MS = 60_000;

/** Two streams that are joined as by TCP. Node's own pair neither passes on a close nor lets the last bytes arrive. */
export function socketPair(): [Duplex, Duplex] {
  const [one, other] = [new Side(), new Side()];
  one.other = other;
  other.other = one;
  return [one, other];
}

class Side extends Duplex {
  other = this as Side;
  #onRoom: (() => void) | undefined;

  constructor() {
    super({ highWaterMark: BUFFER_BYTES });
    this.on('error', () => undefined);
  }

  override _read(): void {
    const onRoom = this.#onRoom;
    this.#onRoom = undefined;
    onRoom?.();
  }

  override _write(bytes: Buffer, _encoding: string, done: () => void): void {
    if (this.other.destroyed) return void this.destroy();
    this.other.#onRoom = done;
    // A reader that has its bytes at once may make room before this returns.
    if (this.other.push(bytes)) this.other._read();
  }

  override _final(done: () => void): void {
    if (!this.other.destroyed) this.other.push(null);
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    const { other } = this;
    if (!this.writableFinished) other.destroy();
    else if (!other.destroyed) {
      const limit = setTimeout(() => other.destroy(), LINGER_MS).unref();
      other.once('close', () => clearTimeout(limit));
      this._read();
    }
    done(error);
  }
}
