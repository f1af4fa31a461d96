/** Makes a queue: each piece of work starts once the one before it has ended, also if that failed. */
export function oneAtATime(): <Result>(work: () => Promise<Result>) => Promise<Result> {
  let latest: Promise<unknown> = Promise.resolve();
  return (work) => {
    const result = latest.then(work);
    latest = Promise.allSettled([result]).then(() => undefined);
    return result;
  };
}
