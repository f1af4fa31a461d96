import { z } from 'zod';
import { emailAddress, maxResults, pageToken } from '../google/parameters.ts';

export const id = z.string().min(1).max(1024);
const calendarId = id.default('primary');
const time = z.string().trim().min(1).max(64);
export const bound = time.describe(
  'Such as 2027-03-01T09:30, with or without an offset. A date means the start of that day.',
);
export const timeZone = z
  .string()
  .max(64)
  .optional()
  .describe("An IANA name, for times without an offset. Default: the calendar's.");
const notifies = z.boolean().default(true).describe('Whether Google mails the guests.');
const details = z.strictObject({
  summary: z.string().min(1).max(1024).describe('The title.'),
  start_time: time.describe('Such as 2027-03-01T09:30, or a date for an all-day event.'),
  end_time: time.describe('For an all-day event, the day after its last.'),
  description: z.string().max(8192).optional(),
  location: z.string().max(1024).optional(),
  attendees: z.array(emailAddress).max(200).optional().describe("All the guests' addresses."),
  time_zone: timeZone,
});

export const existingInput = z.strictObject({
  event_id: id.describe("A repeat's own `id`, or its `series_id` for all of them."),
  calendar_id: calendarId,
  send_notifications: notifies,
});
export const creationInput = details.extend({ calendar_id: calendarId, send_notifications: notifies });
export const changesInput = existingInput.extend(details.partial().shape);
export const searchInput = z.strictObject({
  calendar_id: calendarId,
  max_results: maxResults(2500, 10),
  time_min: bound.optional(),
  time_max: bound.optional(),
  time_zone: timeZone,
  query: z.string().max(1000).optional().describe('Words to find in titles, descriptions, places and guests.'),
  page_token: pageToken,
});
