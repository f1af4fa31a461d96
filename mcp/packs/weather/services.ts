import { type Need, valueOf } from '../../../lib/access/credential-store.ts';
import { type HttpRequest, send, sendForJson, statusFailure } from '../../../lib/http/request.ts';
import { fieldsOf } from '../../../lib/system/fields.ts';

export interface WeatherService extends Need {
  title: string;
  usualUrl: string;
}

export const SERVICES = {
  forecast: service('OPEN_METEO_FORECAST_URL', 'Open-Meteo', 'https://api.open-meteo.com'),
  marine: service('OPEN_METEO_MARINE_URL', 'Open-Meteo Marine', 'https://marine-api.open-meteo.com'),
  archive: service('OPEN_METEO_ARCHIVE_URL', 'Open-Meteo Archive', 'https://archive-api.open-meteo.com'),
  geocoding: service('OPEN_METEO_GEOCODING_URL', 'Open-Meteo Geocoding', 'https://geocoding-api.open-meteo.com'),
  nws: service('NWS_API_URL', 'The National Weather Service', 'https://api.weather.gov'),
  bulletins: service('NWS_TEXT_URL', "The National Weather Service's file server", 'https://tgftp.nws.noaa.gov'),
  hurricanes: service('NHC_URL', 'The National Hurricane Center', 'https://www.nhc.noaa.gov'),
};

export function getJson<Result>(
  from: WeatherService,
  path: string,
  query: HttpRequest['query'],
  signal: AbortSignal,
): Promise<Result> {
  return sendForJson<Result>({ ...requestOf(from, path, signal), query }, (response) => {
    const { reason, detail = reason } = fieldsOf(response.body);
    return typeof detail === 'string' ? statusFailure(from.title, response, detail) : undefined;
  });
}

/** Undefined if there is no such file. */
export async function getText(from: WeatherService, path: string, signal: AbortSignal): Promise<string | undefined> {
  const response = await send({ ...requestOf(from, path, signal), limitBytes: 2 ** 20 });
  if (response.status === 404) return undefined;
  if (response.status !== 200) throw statusFailure(from.title, response);
  return response.body.toString().replaceAll('\r', '');
}

function requestOf(from: WeatherService, path: string, signal: AbortSignal): HttpRequest {
  return { service: from.title, url: (valueOf(from) ?? from.usualUrl).replace(/\/+$/, '') + path, signal };
}

function service(name: string, title: string, usualUrl: string): WeatherService {
  return { name, title, usualUrl, describe: `An endpoint to use in place of ${usualUrl}`, isOptional: true };
}
