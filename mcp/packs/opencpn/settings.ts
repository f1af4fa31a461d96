import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { type Need, valueOf } from '../../../lib/access/credential-store.ts';
import { Failure } from '../../../lib/system/errors.ts';
import { ifPossible } from '../../../lib/system/if-possible.ts';
import { homeFolder, hostPath } from '../../../lib/system/paths.ts';
import { optionalNeed } from '../../frame/needs.ts';

/** OpenCPN does not decode its query, so a value has to be one that needs no encoding. */
export const PLAIN_WORD = /^[\w.-]+$/;
const USUAL_ENDPOINT = 'https://127.0.0.1:8443';
/** OpenCPN's data folder on Linux, as a Flatpak, and on macOS. */
const DATA_FOLDERS = ['.opencpn', '.var/app/org.opencpn.OpenCPN/config/opencpn', 'Library/Preferences/opencpn'];

const OPENCPN_URL = optionalNeed('OPENCPN_REST_BASE', `OpenCPN's address, if it is not ${USUAL_ENDPOINT}`);
const CERTIFICATE_FILE = optionalNeed(
  'OPENCPN_CERT_FILE',
  "The path of OpenCPN's cert.pem, if this machine can read it in an unusual place",
);
export const OPENCPN_NEEDS = [OPENCPN_URL, CERTIFICATE_FILE];
export const PAIRING_KEY: Need = { name: 'OPENCPN_REST_API_KEY', describe: 'From pairing', isSecret: true };
export const SOURCE: Need = { name: 'OPENCPN_REST_SOURCE', describe: 'The name that the key belongs to' };
export const FINGERPRINT: Need = { name: 'OPENCPN_CERT_SHA256', describe: 'The certificate seen at pairing' };

export function opencpnUrl(): string {
  const given = valueOf(OPENCPN_URL) ?? USUAL_ENDPOINT;
  const text = given.includes('://') ? given : `https://${given}${/:\d+\/?$/.test(given) ? '' : ':8443'}`;
  if (/^https:/i.test(text) && URL.canParse(text)) return new URL(text).origin;
  throw new Failure('not-set-up', `${OPENCPN_URL.name} is not an HTTPS address. OpenCPN serves nothing else.`, {
    fix: `Set it to one such as ${USUAL_ENDPOINT}.`,
  });
}

export function source(usual = 'mcp-opencpn'): string {
  const name = valueOf(SOURCE) ?? usual;
  if (PLAIN_WORD.test(name)) return name;
  throw new Failure('not-set-up', `OpenCPN cannot take "${name}" as ${SOURCE.name}.`, {
    fix: 'Use only letters, digits, dots, dashes and underscores.',
  });
}

/** OpenCPN makes a new certificate at every start. For one on this machine, its current cert.pem is trusted too. */
export function trustedFingerprints(): string[] {
  const named = valueOf(CERTIFICATE_FILE);
  const files = named ? [hostPath(named)] : DATA_FOLDERS.map((folder) => path.join(homeFolder(), folder, 'cert.pem'));
  return [...files.map(fingerprintIn), valueOf(FINGERPRINT)?.toUpperCase()].filter((one) => one !== undefined);
}

function fingerprintIn(file: string): string | undefined {
  return ifPossible(() => new X509Certificate(readFileSync(file)).fingerprint256);
}
