import { Duplex } from 'node:stream';
import { createSecureContext, type SecureContext, TLSSocket } from 'node:tls';
import { Refusal } from './grant.ts';

/** A hello with post-quantum keys has under 4 kB. */
const LONGEST_HELLO_BYTES = 32 * 1024;
export const TLS_HANDSHAKE = 0x16;

let noCertificate: SecureContext | undefined;

/** The first bytes that a client sends, which stay in the stream. Undefined if it ends without any. */
export function peekAt(client: Duplex): Promise<Buffer | undefined> {
  return new Promise((resolve) => {
    const done = (bytes?: Buffer): void => {
      client.off('data', onData).off('end', done).off('close', done);
      resolve(bytes);
    };
    const onData = (bytes: Buffer): void => {
      client.pause().unshift(bytes);
      done(bytes);
    };
    if (client.destroyed) return done();
    client.on('data', onData).once('end', done).once('close', done).resume();
  });
}

/** The name that a TLS hello asks for, as OpenSSL reads it. The hello stays in the stream. */
export function serverNameIn(client: Duplex): Promise<string | undefined> {
  return new Promise((resolve, reject) => {
    const held: Buffer[] = [];
    let heldBytes = 0;
    let isDone = false;
    const done = (name?: string): void => {
      if (isDone) return;
      isDone = true;
      client.pause().off('data', onData).off('end', fail).off('close', fail);
      if (!client.readableEnded) client.unshift(Buffer.concat(held));
      // OpenSSL is still at work on the hello.
      setImmediate(() => reader.destroy());
      if (name === undefined && heldBytes > LONGEST_HELLO_BYTES)
        reject(new Refusal(`a TLS hello may have at most ${LONGEST_HELLO_BYTES / 1024} kB`));
      else resolve(name?.toLowerCase());
    };
    const fail = (): void => done();
    // OpenSSL writes a reply only if it has not called `SNICallback`, so any reply means that there is no name.
    const wire = new Duplex({ read: () => undefined, write: fail });
    const reader = new TLSSocket(wire, {
      isServer: true,
      secureContext: (noCertificate ??= createSecureContext()),
      SNICallback: (name) => done(name),
    }).on('error', fail);
    const onData = (bytes: Buffer): void => {
      held.push(bytes);
      if (heldBytes > LONGEST_HELLO_BYTES) return fail();
      heldBytes += bytes.length;
      wire.push(bytes);
    };
    client.on('data', onData).once('end', fail).once('close', fail).resume();
  });
}
