import { Transform } from 'node:stream';

/** Covers each secret with as many asterisks, so that a reply keeps its length. */
export function masked(text: string, secrets: string[]): string {
  return secrets.reduce((rest, secret) => rest.replaceAll(secret, '*'.repeat(secret.length)), text);
}

/** Masks a stream. It holds back only an end that could be the start of a secret. */
export function maskingStream(secrets: string[]): Transform {
  let held = '';
  const longest = Math.max(...secrets.map(({ length }) => length));
  return new Transform({
    transform(bytes: Buffer, _encoding, done) {
      const text = masked(held + bytes.toString('latin1'), secrets);
      let cut = Math.max(0, text.length - longest + 1);
      while (cut < text.length && !secrets.some((secret) => secret.startsWith(text.slice(cut)))) cut++;
      held = text.slice(cut);
      done(null, Buffer.from(text.slice(0, cut), 'latin1'));
    },
    flush: (done) => done(null, Buffer.from(held, 'latin1')),
  });
}
