import { Failure } from '../../../lib/system/errors.ts';
import { command, pairing, request } from './rest.ts';

export interface ChartRoute {
  guid: string;
  name: string;
}

export async function listRoutes(signal: AbortSignal): Promise<ChartRoute[]> {
  // Ping checks the key first. The list has no result code: to a wrong key, OpenCPN gives its last list.
  await command('ping', { signal });
  const answer = await request('list-routes', { query: pairing(), signal });
  if (!answer.includes('"routes"'))
    throw new Failure('bad-answer', 'OpenCPN gave no list of routes.', { fix: 'Try again.' });
  // The answer is not valid JSON: the list is inside quotes, and names are not escaped.
  const pairs = answer.matchAll(/\[ ?"([^"]*)", ?"([^]*?)" ?\](?=, ?\[ ?"|\]"?\s*\}\s*$)/g);
  return [...pairs].map(([, guid = '', name = '']) => ({ guid, name }));
}

/** OpenCPN reports success for any GUID, so it is looked up first. */
export async function activateRoute(guid: string, signal: AbortSignal): Promise<ChartRoute> {
  const route = (await listRoutes(signal)).find((one) => one.guid.toLowerCase() === guid.toLowerCase());
  if (!route) throw new Failure('unknown-route', `OpenCPN has no route ${guid}.`, { fix: 'Call opencpn_list_routes.' });
  await command('activate-route', { query: { guid: route.guid }, signal });
  return route;
}
