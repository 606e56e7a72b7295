/** @param {number} n */
export const number = (n) => n.toLocaleString("en");

/** @type {(n: number, noun: string) => string} */
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @type {[seconds: number, noun: string][]} */
const units = [[86_400, "day"], [3600, "hour"], [60, "minute"], [1, "second"]];

/** @param {number} ms */
export function duration(ms) {
  const seconds = Math.max(1, ms / 1000);
  const [size, noun] = units.find(([size]) => seconds >= size) ?? units[0];
  return count(Math.floor(seconds / size), noun);
}

/**
 * Keeps every digit of what parseExact has read.
 * @param {unknown} value
 */
export const pretty = (value) => JSON.stringify(value, null, 2);

/** @param {string} finalizer */
export const controllerOf = (finalizer) => finalizer.split("/")[0];

/**
 * Whether a controller must remove it. The store removes its own.
 * @param {string} finalizer
 */
export const isReleasable = (finalizer) => controllerOf(finalizer) !== "system.rise.dev";
