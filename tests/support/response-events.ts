import { writeItems } from '../../lib/providers/fixture/server.ts';
import { ResponseWriter } from '../../lib/providers/response-writer.ts';
import type { Fields } from '../../lib/system/fields.ts';

/** The events of a whole response, for a stand-in server to send. */
export function eventsOf(items: Fields[]): Fields[] {
  const events: Fields[] = [];
  writeItems(new ResponseWriter((event) => events.push(event)), items);
  return events;
}
