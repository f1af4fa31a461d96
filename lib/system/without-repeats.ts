/** Wraps `tell` so that each message is told once, or once for each `subject`, and no more than `most` in all. */
export function withoutRepeats(
  tell: (message: string) => void,
  most = Infinity,
): (message: string, subject?: string) => void {
  const told = new Set<string>();
  return (message, subject = '') => {
    if (told.has(subject + message) || told.size >= most) return;
    told.add(subject + message);
    tell(message);
  };
}
