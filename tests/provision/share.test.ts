import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { tarPieces } from '../../lib/provision/archive.ts';
import { bundleFolder } from '../../lib/provision/cache.ts';
import { shareCodex } from '../../lib/provision/share.ts';
import { targetOf } from '../../lib/provision/targets.ts';
import { sharedCodexMount } from '../../lib/workspace/shared-codex.ts';
import { makeHost } from '../support/host.ts';

it('publishes a downloaded Codex for containers only if its checksum is right', async () => {
  const host = makeHost();
  host.enter();
  const pieces = [];
  for await (const piece of tarPieces([['bin/codex', host.write({ codex: 'the program' })]])) pieces.push(piece);
  const archive = Buffer.concat(pieces);
  const target = targetOf('Linux-aarch64');
  const { source } = sharedCodexMount();
  const share = (checksum) => {
    const cached = bundleFolder(`1.2.3-${target.triple}`);
    host.write({
      [`${cached}/codex.tar.gz`]: gzipSync(archive),
      [`${cached}/bundle.json`]: { checksum, unpackedBytes: 1 },
    });
    return shareCodex('1.2.3-Linux-aarch64', { version: '1.2.3' }, '1.2.3', target);
  };
  await expect(share('wrong')).rejects.toThrow('damaged');
  expect(readdirSync(source)).toEqual([]);
  await share(createHash('sha256').update(archive).digest('hex'));
  const program = `${source}/1.2.3-Linux-aarch64/bin/codex`;
  expect([readFileSync(program, 'utf8'), statSync(program).mode & 0o777]).toEqual(['the program', 0o755]);
});
