// The workspace gives the times of files in seconds since 1970.

export function isoOf(seconds: number): string {
  return new Date(seconds * 1000).toISOString();
}

export function hoursSince(seconds: number): number {
  return Math.round((Date.now() / 1000 - seconds) / 36) / 100;
}
