import { Failure, messageOf, usageFailure } from '../../../lib/system/errors.ts';
import type { Fields } from '../../../lib/system/fields.ts';
import { listPage } from '../../frame/results.ts';
import { bulletinOf } from './bulletins.ts';
import { getJson, SERVICES } from './services.ts';

const ALERT_FIELDS = 'event severity certainty urgency headline description instruction onset ends expires'.split(' ');

interface Point {
  latitude: number;
  longitude: number;
}

interface Zone {
  id: string;
  name?: string;
  cwa?: string[];
}

interface Features<Properties> {
  features: { properties: Properties }[];
}

export async function marineForecast(
  { latitude, longitude, zone: id }: Partial<Point> & { zone?: string },
  signal: AbortSignal,
): Promise<Fields> {
  let zone: Zone | undefined;
  if (id !== undefined) zone = { id: id.toUpperCase() };
  else if (latitude !== undefined && longitude !== undefined)
    zone = await zoneAt({ latitude, longitude }, 'marine', signal);
  else throw usageFailure('No place is given.', 'Give latitude and longitude, or zone.');
  if (!zone) throw outside('marine zones, which cover US coastal and offshore waters and the Great Lakes');
  const bulletin = await bulletinOf(zone.id, signal);
  return { zone: zone.id, zone_name: zone.name, forecast_office: zone.cwa?.[0], ...bulletin };
}

export async function marineWarnings(point: Point, offset: number, signal: AbortSignal): Promise<Fields> {
  const zone = await zoneAt(point, 'marine', signal);
  // An empty list for waters that NOAA does not watch would read as "all clear".
  if (!zone && !(await zoneAt(point, 'land', signal))) throw outside('zones, so it cannot tell of warnings there');
  const query = { status: 'actual', ...(zone ? { zone: zone.id } : { point: textOf(point) }) };
  const { features } = await getJson<Features<Fields>>(SERVICES.nws, '/alerts/active', query, signal);
  const alerts = features.map(({ properties }) => ({
    ...Object.fromEntries(ALERT_FIELDS.map((name) => [name, properties[name]])),
    affected_zones: properties.areaDesc,
  }));
  const context = zone
    ? { zone: zone.id, zone_name: zone.name, ...(await headlinesOf(zone, signal)) }
    : { note: 'This point is on land. For marine warnings, choose one on the water.' };
  return { ...context, ...listPage('warnings', alerts, offset) };
}

/** Warnings for offshore zones may be in the forecast alone. */
async function headlinesOf({ id }: Zone, signal: AbortSignal): Promise<Fields> {
  try {
    const { headlines, is_expired, expires } = await bulletinOf(id, signal);
    return { forecast_headlines: headlines, note: is_expired ? `That forecast expired at ${expires}.` : undefined };
  } catch (error) {
    signal.throwIfAborted();
    return { note: `There may be more warnings, in a forecast that could not be read. ${messageOf(error)}` };
  }
}

async function zoneAt(point: Point, type: 'marine' | 'land', signal: AbortSignal): Promise<Zone | undefined> {
  const query = { type, point: textOf(point), include_geometry: false };
  return (await getJson<Features<Zone>>(SERVICES.nws, '/zones', query, signal)).features[0]?.properties;
}

/** The API takes four decimals at most. */
function textOf({ latitude, longitude }: Point): string {
  return `${latitude.toFixed(4)},${longitude.toFixed(4)}`;
}

function outside(what: string): Failure {
  return new Failure('no-coverage', `This point is outside NOAA's ${what}.`, {
    fix: 'Check that it is on the water and that western longitudes are negative. Elsewhere, use weather_marine.',
  });
}
