import { type Need, valueOf } from '../../../lib/access/credential-store.ts';
import { Failure } from '../../../lib/system/errors.ts';
import type { ChannelPlan } from './channels.ts';

interface Setting extends Need {
  usual: string;
  pattern: RegExp;
}

export const VHF_SETTINGS = {
  plan: setting('VHF_CHANNEL_PLAN', '`international` or `us`', 'international', /^(international|us)$/i),
  device: setting('VHF_DEVICE', "The receiver's index or serial number", '0', /^\w+$/),
  gain: setting('VHF_GAIN', "The tuner's gain in dB", '40', /^\d{1,2}(\.\d+)?$/),
  ppm: setting('VHF_PPM', "The tuner's error in whole parts per million", '0', /^[+-]?\d{1,3}$/),
  squelch: setting('VHF_SQUELCH', "rtl_fm's squelch level, from 1 to 9999", '150', /^[1-9]\d{0,3}$/),
};

export function settingOf(name: keyof typeof VHF_SETTINGS): string {
  const need = VHF_SETTINGS[name];
  const value = valueOf(need) ?? need.usual;
  if (need.pattern.test(value)) return value;
  throw new Failure('not-set-up', `${need.name} cannot be "${value}".`, { fix: `Set it to: ${need.describe}.` });
}

export function usualPlan(): ChannelPlan {
  return settingOf('plan').toLowerCase() as ChannelPlan;
}

function setting(name: string, meaning: string, usual: string, pattern: RegExp): Setting {
  return { name, describe: `${meaning} (${usual} by default)`, usual, pattern, isOptional: true };
}
