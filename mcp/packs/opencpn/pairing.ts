import { randomBytes } from 'node:crypto';
import { storeValues } from '../../../lib/access/credential-store.ts';
import { askText, canAsk, note } from '../../../lib/system/dialog.ts';
import { hexDigest } from '../../../lib/system/digest.ts';
import { Failure, fallbackOn } from '../../../lib/system/errors.ts';
import { checkResult, request } from './rest.ts';
import { FINGERPRINT, opencpnUrl, PAIRING_KEY, SOURCE, source } from './settings.ts';

const TRIES = 3;

/** Makes OpenCPN show a PIN. Stores the key that is derived from it, and the certificate that accepted that key. */
export async function pair(signal: AbortSignal): Promise<void> {
  if (!canAsk()) {
    throw new Failure('not-set-up', 'Pairing asks for the PIN that OpenCPN shows.', { fix: 'Run it in a terminal.' });
  }
  // OpenCPN keeps one key for a name, so two machines must not share one.
  const name = source(`codex-devpod-${randomBytes(3).toString('hex')}`);
  let seen: string | undefined;
  const trusts = (fingerprint: string): boolean => (seen ??= fingerprint) === fingerprint;
  const ping = async (apikey: string): Promise<void> =>
    checkResult(await request('ping', { query: { apikey, source: name }, trusts, signal }));
  const accepts = (apikey: string): Promise<boolean> => ping(apikey).then(() => true, fallbackOn('not-paired', false));

  // A wrong key makes it show a PIN. It needs a real key's length, or OpenCPN expects its old, weaker kind.
  await accepts(randomBytes(6).toString('hex'));
  note(`OpenCPN at ${opencpnUrl()} has the certificate ${seen}.`);
  for (let count = 0; count < TRIES; count++) {
    const pin = await askText(
      count === 0 ? 'The PIN that OpenCPN shows' : 'That was not it. The new PIN that it shows',
    );
    const key = hexDigest(pin.trim().padStart(4, '0'), 12);
    if (await accepts(key))
      return storeValues({ [PAIRING_KEY.name]: key, [SOURCE.name]: name, [FINGERPRINT.name]: seen });
  }
  throw new Failure('not-paired', `OpenCPN refused ${TRIES} PINs.`, {
    fix: `Check that the window you are reading belongs to ${opencpnUrl()}, then try again.`,
  });
}
