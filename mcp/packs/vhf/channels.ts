import { usageFailure } from '../../../lib/system/errors.ts';

export const PLANS = ['international', 'us'] as const;
export type ChannelPlan = (typeof PLANS)[number];

export interface Tuning {
  /** The channel's name, which is the same in every plan. Absent for a bare frequency. */
  channel?: string;
  frequency_hz: number;
  use?: string;
}

/** On these channels ships send on the lower frequency, and coast stations on the upper. */
const DUPLEX = [...range(1, 5), 7, ...range(18, 28), ...range(60, 66), ...range(78, 86)];
const DUPLEX_GAP_HZ = 4_600_000;
/** The A channels: in the US, everyone sends on their lower frequency. */
const US_SIMPLEX = [1, 5, 7, 18, 19, 21, 22, 23, 63, 65, 66, ...range(78, 83)];
const NOT_IN_US = [2, 3, 4, 60, 61, 62, 64];
const WEATHER_KHZ = [162_550, 162_400, 162_475, 162_425, 162_450, 162_500, 162_525];
const USES: Record<string, string> = {
  '6': 'Safety between ships',
  '13': 'Bridge to bridge',
  '16': 'Distress, safety and calling',
  '22A': 'US Coast Guard liaison and safety broadcasts',
  '70': 'Digital selective calling: data, not speech',
};

/** Takes `16`, `22A` or `1022` (the ships' side), `22B` or `2022` (the coast's side), and `WX1`. */
export function tuningOf(given: string | number, plan: ChannelPlan): Tuning {
  const name = String(given)
    .toUpperCase()
    .replace(/^\s*CH(ANNEL)?|\s/g, '')
    .replace(/^([12])0(\d\d)$/, (_all, side, digits: string) => digits + (side === '1' ? 'A' : 'B'));
  const weather = weatherChannels().find(({ channel }) => channel === name.replace('WX0', 'WX'));
  const [, digits, side = ''] = /^(\d{1,2})([AB]?)$/.exec(name) ?? [];
  const tuning = weather ?? marineChannel(Number(digits), side, plan);
  if (tuning) return tuning;
  throw usageFailure(`The ${plan} plan has no channel "${given}".`, 'Call vhf_list_channels, or vhf_set_frequency.');
}

export function channelsOf(plan: ChannelPlan): Tuning[] {
  const marine = [...range(1, 28), ...range(60, 88)].flatMap((number) => [
    marineChannel(number, '', plan) ?? [],
    plan === 'us' && number === 20 ? tuningOf('20A', plan) : [],
  ]);
  return [...marine.flat(), ...(plan === 'us' ? weatherChannels() : [])];
}

function marineChannel(number: number, side: string, plan: ChannelPlan): Tuning | undefined {
  const isDuplex = DUPLEX.includes(number);
  if (!(number >= 1 && number <= 28) && !(number >= 60 && number <= 88)) return undefined;
  if (side === 'B' ? !isDuplex : !side && plan === 'us' && NOT_IN_US.includes(number)) return undefined;
  const shipHz = number < 60 ? 156_000_000 + number * 50_000 : 156_025_000 + (number - 60) * 50_000;
  const isShipSide = side === 'A' || (!side && plan === 'us' && US_SIMPLEX.includes(number));
  if (isDuplex && !isShipSide) {
    const use = `Duplex, the coast station's side. Ships, and US simplex traffic, are on ${number}A`;
    return { channel: `${number}${side}`, frequency_hz: shipHz + DUPLEX_GAP_HZ, use };
  }
  const channel = `${number}${isDuplex ? 'A' : ''}`;
  return { channel, frequency_hz: shipHz, use: USES[channel] };
}

function weatherChannels(): Tuning[] {
  return WEATHER_KHZ.map((kHz, index) => ({ channel: `WX${index + 1}`, frequency_hz: kHz * 1000, use: 'Weather' }));
}

function range(first: number, last: number): number[] {
  return Array.from({ length: last - first + 1 }, (_value, index) => first + index);
}
