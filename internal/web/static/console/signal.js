import { useSyncExternalStore } from "./ui.js";

/**
 * A value that lives outside the components that show it.
 * @template T
 */
export class Signal {
  /** @type {Set<() => void>} */
  #listeners = new Set();
  #value;

  /** @param {T} value */
  constructor(value) {
    this.#value = value;
  }

  get = () => this.#value;

  /** @param {T} value */
  set(value) {
    if (Object.is(value, this.#value)) return;
    this.#value = value;
    for (const listener of [...this.#listeners]) listener();
  }

  /** @param {() => void} listener */
  subscribe = (listener) => {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  };
}

/**
 * @template T
 * @param {Signal<T>} signal
 */
export const useSignal = (signal) => useSyncExternalStore(signal.subscribe, signal.get);
