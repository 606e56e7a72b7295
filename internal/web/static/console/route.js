// The address after # names the page, so a link survives a reload and the server needs no routes.
import { Signal, useSignal } from "./signal.js";

const hash = new Signal(location.hash);
addEventListener("hashchange", () => hash.set(location.hash));

/** @returns {{page: string, ref: string, tab: string}} */
export function useRoute() {
  const [path, query] = useSignal(hash).replace(/^#(token=.*)?\/?/, "").split("?");
  const [page, ...ref] = path.split("/");
  return { page, ref: ref.join("/"), tab: new URLSearchParams(query).get("tab") ?? "" };
}

/**
 * Links name a uid, so they never lead to a later resource of the same name.
 * @param {string} ref
 * @param {string} [tab]
 */
export const resourceLink = (ref, tab) => `#/resources/${ref}${tab ? `?tab=${tab}` : ""}`;

export const deletionsLink = "#/deletions";
