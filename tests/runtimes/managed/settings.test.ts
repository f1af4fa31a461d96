import fc from 'fast-check';
import { expect, test } from 'vitest';
import { mergeSettings } from '../../../lib/runtimes/managed/settings.ts';
import { bytesOf } from '../../../lib/settings/forms.ts';
import { checkedValue } from '../../../lib/settings/option.ts';
import { SETTINGS } from '../../../lib/settings/table.ts';

test.each(['2g', '2G', '2 GB', '2GiB', '2048m'])('reads the size %s', (size) => {
  expect(bytesOf(size)).toBe(2 ** 31);
});

test.each([
  ['memory', '512'],
  ['tmp-size', '1g,exec'],
  ['network', 'host'],
  ['network', 'container:other'],
  ['image', 'screen.PNG'],
  ['cpus', '0'],
  ['pids-limit', '-1'],
  ['platform', 'amd64'],
])('refuses --%s %s', (name, value) => {
  expect(() => checkedValue(value, SETTINGS[name], `--${name}`)).toThrow(`--${name} cannot be "${value}"`);
});

test('an image that is accepted is never an option, or several words', () => {
  const isSafe = (image) => {
    try {
      return /^[^\s-]\S*$/.test(checkedValue(image, SETTINGS.image, '--image'));
    } catch (error) {
      return error.code === 'usage';
    }
  };
  fc.assert(fc.property(fc.string({ unit: fc.constantFrom(...'a-/: \n=') }), isSafe), { seed: 1 });
});

test('"default" takes back what was remembered, and order does not count', () => {
  const merged = mergeSettings(
    { memory: '1g', network: 'none', rosetta: true },
    { network: 'default', rosetta: false, image: 'x' },
  );
  expect(JSON.stringify(merged)).toBe('{"image":"x","memory":"1g"}');
});
