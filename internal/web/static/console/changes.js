// What differs between two manifests, member by member.
import { count, pretty } from "./format.js";
import { Folded } from "./json.js";
import { html, useMemo, useState } from "./ui.js";

/** @typedef {{path: string, before?: string, after?: string}} Difference A side that lacks the member has no text. */

/** Every change changes these, or tells of them in its heading. */
const incidental = new Set(["metadata.revision", "metadata.generation", "metadata.updatedAt"]);
const firstShown = 20;

/** A number that keeps its digits is an object too, but one with no prototype. */
export const hasMembers = (/** @type {any} */ value) => value instanceof Object;

/** @type {(value: any, key: string) => unknown} */
export const member = (value, key) => (Object.hasOwn(value, key) ? value[key] : undefined);

/** @type {(path: string, key: string) => string} */
const below = (path, key) => (/^[A-Za-z_][\w-]*$/.test(key) ? `${path}${path && "."}${key}` : `${path}[${JSON.stringify(key)}]`);

/**
 * @param {any} before
 * @param {any} after
 * @returns {Generator<Difference>}
 */
function* differences(before, after, path = "") {
  if (before === after) return;
  if (Array.isArray(before) && Array.isArray(after)) return yield* itemDifferences(before, after, path);
  if (hasMembers(before) && hasMembers(after) && Array.isArray(before) === Array.isArray(after)) {
    for (const key of new Set([...Object.keys(before), ...Object.keys(after)])) yield* differences(member(before, key), member(after, key), below(path, key));
    return;
  }
  const texts = { before: pretty(before), after: pretty(after) };
  if (texts.before !== texts.after) yield { path, ...texts };
}

/**
 * Passes over the items that both lists end with, so that one insertion is one difference.
 * @param {unknown[]} before
 * @param {unknown[]} after
 * @param {string} path
 */
function* itemDifferences(before, after, path) {
  let [m, n] = [before.length, after.length];
  while (m > 0 && n > 0 && JSON.stringify(before[m - 1]) === JSON.stringify(after[n - 1])) [m, n] = [m - 1, n - 1];
  for (let i = 0; i < Math.max(m, n); i++) yield* differences(i < m ? before[i] : undefined, i < n ? after[i] : undefined, `${path}[${i}]`);
}

/** @type {(a: unknown, b: unknown) => boolean} */
export const isSame = (a, b) => !!differences(a, b).next().done;

/** @param {{before?: unknown, after: unknown}} props With no `before`, all of `after` is new. */
export function Changes({ before, after }) {
  const all = useMemo(() => [...differences(before ?? {}, after)].filter(({ path }) => !incidental.has(path)), [before, after]);
  const [shown, setShown] = useState(firstShown);
  if (all.length === 0) return html`<p className="none">Nothing in the manifest differs.</p>`;
  return html`
    <div className="changes">
      <dl>
        ${all.slice(0, shown).map(({ path, before, after }) => html`
          <div key=${path}>
            <dt><${Folded} text=${path} /></dt>
            <dd>${before && html`<del><${Folded} text=${before} /></del>`}${after && html`<ins><${Folded} text=${after} /></ins>`}</dd>
          </div>`)}
      </dl>
      ${all.length > firstShown && html`
        <button type="button" className="link fold" onClick=${() => setShown(shown > firstShown ? firstShown : Infinity)}>
          ${shown > firstShown ? "Show fewer" : `Show all ${count(all.length, "change")}`}
        </button>`}
    </div>`;
}
