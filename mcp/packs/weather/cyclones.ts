import { Failure } from '../../../lib/system/errors.ts';
import type { Fields } from '../../../lib/system/fields.ts';
import { getJson, getText, SERVICES } from './services.ts';

const BASINS: Record<string, string> = { al: 'Atlantic', ep: 'Eastern Pacific', cp: 'Central Pacific' };
const POSITION =
  /^(?:FORECAST|OUTLOOK) VALID (\S+Z) +([\d.]+)([NS]) +([\d.]+)([EW])\.*(.*)\nMAX WIND +(\d+) KT\.+GUSTS +(\d+)/gm;

interface Storm extends Fields {
  id: string;
  name: string;
  forecastAdvisory?: { advNum: string; issuance: string; url: string } | null;
}

export async function activeCyclones(signal: AbortSignal): Promise<Fields> {
  return { basins_covered: Object.values(BASINS), active_cyclones: (await activeStorms(signal)).map(summaryOf) };
}

export async function cycloneForecast(wanted: string, signal: AbortSignal): Promise<Fields> {
  const storms = await activeStorms(signal);
  const storm = storms.find(({ id, name }) => [id.toLowerCase(), name.toLowerCase()].includes(wanted.toLowerCase()));
  if (!storm) {
    const active = storms.map(({ id, name }) => `${id} (${name})`).join(', ');
    throw new Failure('unknown-storm', `"${wanted}" is not an active cyclone.`, {
      fix: `Active: ${active || 'none'}.`,
    });
  }
  const { forecastAdvisory: advisory } = storm;
  // Only the link's path is used, so that the answer cannot choose the endpoint.
  const path = advisory && new URL(advisory.url, SERVICES.hurricanes.usualUrl).pathname;
  const page = path && (await getText(SERVICES.hurricanes, path, signal));
  const text = /<pre[^>]*>([^]*?)<\/pre>/i.exec(page ?? '')?.[1]?.replace(/<[^>]*>/g, '');
  // NHC reuses a few pages for all storms, so a page may still show an earlier storm.
  if (!advisory || !text?.includes(storm.id.toUpperCase())) {
    throw new Failure('no-advisory', `The National Hurricane Center shows no forecast advisory for ${storm.name}.`, {
      fix: 'Try again in a few minutes.',
    });
  }
  return { ...summaryOf(storm), forecast_url: advisory.url, track: trackOf(text), advisory: text.trim() };
}

async function activeStorms(signal: AbortSignal): Promise<Storm[]> {
  return (await getJson<{ activeStorms: Storm[] }>(SERVICES.hurricanes, '/CurrentStorms.json', {}, signal))
    .activeStorms;
}

function summaryOf(storm: Storm): Fields {
  return {
    id: storm.id,
    name: storm.name,
    classification: storm.classification,
    intensity: `${String(storm.intensity)} kt`,
    pressure: `${String(storm.pressure)} hPa`,
    latitude: storm.latitudeNumeric,
    longitude: storm.longitudeNumeric,
    movement: { toward_degrees: storm.movementDir, speed_mph: storm.movementSpeed },
    last_update: storm.lastUpdate,
    wallet_id: storm.binNumber,
    basin: BASINS[storm.id.slice(0, 2).toLowerCase()],
  };
}

function trackOf(advisory: string): Fields[] {
  return [...advisory.matchAll(POSITION)].map(([, valid, latitude, ns, longitude, ew, remark, wind, gusts]) => ({
    valid,
    latitude: Number(latitude) * (ns === 'S' ? -1 : 1),
    longitude: Number(longitude) * (ew === 'W' ? -1 : 1),
    max_wind_kt: Number(wind),
    gusts_kt: Number(gusts),
    remark: remark?.trim() || undefined,
  }));
}
