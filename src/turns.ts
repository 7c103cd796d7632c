/** Gives a function that runs steps one at a time, in the order asked. One that fails does not stop the next. */
export function takingTurns(): <T>(step: () => Promise<T>) => Promise<T> {
  let last: Promise<unknown> = Promise.resolve();
  return (step) => {
    const result = last.then(step);
    last = result.catch(() => {});
    return result;
  };
}
