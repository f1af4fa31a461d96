import { Failure } from '../../../lib/system/errors.ts';
import { getText, SERVICES } from './services.ts';

/** A marine zone's part of the forecasters' text product. */
export interface Bulletin {
  /** Who issued the bulletin, when, and for which waters. */
  heading: string;
  expires?: string;
  is_expired: boolean;
  /** Warnings and advisories. */
  headlines: string[];
  forecast_periods: { name: string; detailed_forecast: string }[];
}

/** Reads NOAA's file server, since api.weather.gov has no forecasts for offshore or Great Lakes zones. */
export async function bulletinOf(zone: string, signal: AbortSignal): Promise<Bulletin> {
  const name = zone.toLowerCase();
  let expired: Bulletin | undefined;
  for (const waters of /^(l|sl)/.test(name) ? ['near_shore', 'great_lakes'] : ['coastal', 'offshore']) {
    const path = `/data/forecasts/marine/${waters}/${name.slice(0, 2)}/${name}.txt`;
    const text = await getText(SERVICES.bulletins, path, signal);
    const bulletin = text?.trim() ? parse(text) : undefined;
    if (bulletin && !bulletin.is_expired) return bulletin;
    expired ??= bulletin;
  }
  if (expired) return expired;
  throw new Failure('no-coverage', `NOAA publishes no forecast for the marine zone ${zone}.`, {
    fix: 'Check the zone, or use weather_marine and weather_forecast.',
  });
}

function parse(text: string): Bulletin {
  const stamp = /^Expires:(\d{4})(\d\d)(\d\d)(\d\d)(\d\d).*/;
  const expires = stamp.exec(text)?.[0].replace(stamp, '$1-$2-$3T$4:$5:00Z');
  const body = text.replace(stamp, '').replace(/^\$\$[^]*/m, '');
  const [heading = '', ...periods] = body.split(/^\.([A-Za-z][^.\n]*)\.\.\./m);
  return {
    heading: heading.trim(),
    expires,
    is_expired: Date.parse(expires ?? '') < Date.now(),
    headlines: [...body.matchAll(/^\.\.\.([^]+?)\.\.\. *$/gm)].map(([, headline = '']) => oneLine(headline)),
    forecast_periods: periods.flatMap((name, index) =>
      index % 2 === 0 ? { name, detailed_forecast: oneLine(periods[index + 1] ?? '') } : [],
    ),
  };
}

function oneLine(text: string): string {
  return text.replace(/\s+/g, ' ').trim();
}
