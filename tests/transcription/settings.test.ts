import { expect, it } from 'vitest';
import { checkedValue } from '../../lib/settings/option.ts';
import { SETTINGS } from '../../lib/settings/table.ts';
import { idleMsOf, transcriberOptionsOf } from '../../lib/transcription/settings.ts';

it.for([
  ['transcription-gpus', '0" --privileged'],
  ['transcription-base-image', '--privileged'],
  ['transcription-port', '65536'],
  ['transcription-port', 'default'],
])('the settings table refuses --%s=%s', ([name, value]) => {
  expect(() => checkedValue(value, SETTINGS[name], `--${name}`)).toThrow(`--${name} cannot be`);
});

it('gives the options in the form that a stored record has', () => {
  const settings = { 'transcription-model': ' Small', 'transcription-gpus': '0, 1', 'transcription-port': 0 };
  expect(transcriberOptionsOf(settings)).toStrictEqual({ model: 'small', gpus: '0,1', port: '0' });
  expect(transcriberOptionsOf({ 'transcription-model': '/Models/a.bin' })).toStrictEqual({ model: '/Models/a.bin' });
});

it('refuses idle minutes that are not above 0', () => {
  expect(() => idleMsOf({ 'transcription-idle-minutes': '0.0' })).toThrow('idle minutes cannot be');
});
