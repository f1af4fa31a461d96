/** Gives undefined if `work` throws. Use it where a failure means only that there is no result. */
export function ifPossible<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
