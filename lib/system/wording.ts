const AGE_UNITS = Object.entries({ y: 365 * 86_400, mo: 30 * 86_400, d: 86_400, h: 3600, min: 60 });

/** A measured size, in decimal units as disks and downloads are counted. */
export function sizeText(bytes: number): string {
  if (bytes >= 1e9) return `${(bytes / 1e9).toFixed(1)} GB`;
  return bytes >= 1e6 ? `${Math.round(bytes / 1e6)} MB` : `${Math.ceil(bytes / 1e3)} kB`;
}

/** The first `most` items and, if there are others, a last item such as `and 3 more`. */
export function firstFew(items: readonly string[], most: number): string[] {
  return items.length > most ? [...items.slice(0, most), `and ${items.length - most} more`] : [...items];
}

/** A time such as 2027-03-01 09:30:00, in the user's zone. */
export function localTime(at: number): string {
  return new Date(at - new Date(at).getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace('T', ' ');
}

/** How long ago a time was, such as `3 min ago`. */
export function ageText(at: number): string {
  const seconds = (Date.now() - at) / 1000;
  const unit = AGE_UNITS.find(([, size]) => seconds >= size);
  return unit ? `${Math.floor(seconds / unit[1])} ${unit[0]} ago` : 'just now';
}
