// The libraries, which the page loads as plain scripts.
export const { createContext, useContext, useEffect, useId, useLayoutEffect, useMemo, useRef, useState, useSyncExternalStore } = window.React;

/** Builds React elements. Interpolated values become text, never markup. */
export const html = /** @type {(strings: TemplateStringsArray, ...values: unknown[]) => import("react").ReactNode} */ (
  window.htm.bind(window.React.createElement)
);

/** @param {(string | false | null | undefined)[]} names */
export const classes = (...names) => names.filter(Boolean).join(" ");
