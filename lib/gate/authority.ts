import { randomBytes, webcrypto } from 'node:crypto';
import { isIP } from 'node:net';
import path from 'node:path';
import { createSecureContext, type SecureContext } from 'node:tls';
import type * as X509 from '@peculiar/x509';
import { withLock } from '../store/lock.ts';
import { readStored, type StoredFormat, writeStored } from '../store/stored.ts';
import { workspaceStateFolder } from '../workspace/memory.ts';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const DAY_MS = 86_400_000;
const MOST_KEPT = 200;

/** The certificate authority that one workspace, and nothing else, trusts. Its key never leaves the host. */
export interface Authority {
  certificate: string;
  key: webcrypto.JsonWebKey;
}

const FORMAT: StoredFormat<Authority> = {
  version: 1,
  isWhole: ({ certificate, key }) => typeof certificate === 'string' && typeof key === 'object',
  fix: 'Delete it, and a new one is made.',
};

export async function authorityOf(workspace: string): Promise<Authority> {
  const file = path.join(workspaceStateFolder(workspace), 'gate-authority.json');
  const make = async (): Promise<Authority> => {
    const authority = readStored(file, FORMAT) ?? (await newAuthority());
    writeStored(file, FORMAT, authority);
    return authority;
  };
  return readStored(file, FORMAT) ?? withLock(file, make, { activity: "making the gate's authority" });
}

/** Gives a function that finds the certificate with which the gate answers for a host. */
export function certifier(authority: Authority): (host: string) => Promise<SecureContext> {
  const kept = new Map<string, Promise<SecureContext>>();
  return (host) => {
    if (kept.size > MOST_KEPT) kept.clear();
    const context = kept.get(host) ?? certify(host, authority);
    kept.set(host, context);
    return context;
  };
}

async function library(): Promise<typeof X509> {
  await import('reflect-metadata');
  return import('@peculiar/x509');
}

function newKeys(): Promise<webcrypto.CryptoKeyPair> {
  return webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
}

function validFor(days: number): { serialNumber: string; notBefore: Date; notAfter: Date } {
  const [notBefore, notAfter] = [new Date(Date.now() - DAY_MS), new Date(Date.now() + days * DAY_MS)];
  return { serialNumber: `01${randomBytes(15).toString('hex')}`, notBefore, notAfter };
}

// Python 3.13 refuses a certificate that lacks key identifiers or key usage.
async function newAuthority(): Promise<Authority> {
  const [x509, keys] = await Promise.all([library(), newKeys()]);
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    ...validFor(20 * 365),
    name: `CN=codex-devpod gate ${randomBytes(4).toString('hex')}`,
    signingAlgorithm: ALGORITHM,
    keys,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.cRLSign, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  });
  return { certificate: certificate.toString('pem'), key: await webcrypto.subtle.exportKey('jwk', keys.privateKey) };
}

async function certify(host: string, authority: Authority): Promise<SecureContext> {
  const [x509, keys] = await Promise.all([library(), newKeys()]);
  const issuer = new x509.X509Certificate(authority.certificate);
  const certificate = await x509.X509CertificateGenerator.create({
    ...validFor(365),
    subject: [{ CN: [host.slice(0, 64)] }],
    issuer: issuer.subjectName,
    signingAlgorithm: ALGORITHM,
    publicKey: keys.publicKey,
    signingKey: await webcrypto.subtle.importKey('jwk', authority.key, ALGORITHM, false, ['sign']),
    extensions: [
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      new x509.SubjectAlternativeNameExtension([{ type: isIP(host) ? 'ip' : 'dns', value: host }]),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
      await x509.AuthorityKeyIdentifierExtension.create(issuer.publicKey),
    ],
  });
  const key = x509.PemConverter.encode(await webcrypto.subtle.exportKey('pkcs8', keys.privateKey), 'PRIVATE KEY');
  return createSecureContext({ key, cert: certificate.toString('pem') });
}
