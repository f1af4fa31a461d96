import { z } from 'zod';

export const emailAddress = z
  .string()
  .trim()
  .max(254)
  .refine((text) => z.regexes.unicodeEmail.test(text), 'Must be one bare mail address');

export const pageToken = z
  .string()
  .min(1)
  .max(8192)
  .optional()
  .describe("The last page's `next_page_token`. Keep the other arguments the same.");

export function maxResults(most: number, usual: number): z.ZodDefault<z.ZodInt> {
  return z.int().min(1).max(most).default(usual).describe('A page may hold fewer, and still not be the last.');
}
