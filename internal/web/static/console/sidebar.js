import { count } from "./format.js";
import { Icon } from "./icons.js";
import { Empty, Failure, FilterFailure, Loading } from "./parts.js";
import { useQuery } from "./query.js";
import { Search, useSearch } from "./search.js";
import { useViewer } from "./session.js";
import { Resizer, useSidebarWidth } from "./sidebar-width.js";
import { Signal, useSignal } from "./signal.js";
import { TreeModel } from "./tree-model.js";
import { topFilter } from "./tree-top.js";
import { Tree } from "./tree.js";
import { classes, html, useEffect, useLayoutEffect, useMemo, useRef, useState } from "./ui.js";

/** @import { RefObject } from "react" */

/** The uids from the root down to the resource whose page is open. */
const trail = new Signal(/** @type {string[]} */ ([]));

/**
 * Has the tree show the resource that a page is about.
 * @param {{uid: string, ancestors: {uid: string}[]} | null | undefined} resource
 */
export function useTrail(resource) {
  useEffect(() => {
    trail.set(resource ? [...resource.ancestors, resource].map(({ uid }) => uid) : []);
    return () => trail.set([]);
  }, [resource?.uid]);
}

/** Whether the sidebar has been asked for, which matters in a window too narrow to show it always. */
const browsing = new Signal(false);
addEventListener("hashchange", () => browsing.set(false));

const query = `query Kinds { viewer { grants { kinds under } } kinds { kind plural group parent { plural } allowedStatusControllerIds } }`;

export function BrowseButton() {
  const open = useSignal(browsing);
  function toggle() {
    browsing.set(!open);
    if (!open) requestAnimationFrame(() => document.getElementById("tree")?.focus());
  }
  return html`<button id="browse" aria-expanded=${open} aria-controls="sidebar" onClick=${toggle}><${Icon} name="search" />Browse</button>`;
}

/** @param {import("react").KeyboardEvent} event */
function closeOnEscape(event) {
  if (event.key !== "Escape") return;
  browsing.set(false);
  document.getElementById("browse")?.focus();
}

/**
 * Has the key / lead to a field, from wherever it would not be typed.
 * @param {RefObject<HTMLElement>} field
 */
function useSlashKey(field) {
  const [presses, setPresses] = useState(0);
  useLayoutEffect(() => void (presses && field.current?.focus()), [presses]);
  useEffect(() => {
    /** @param {KeyboardEvent} event */
    function onKeyDown(event) {
      if (event.key !== "/" || /** @type {Element} */ (event.target).closest("input, select, textarea, [contenteditable], dialog")) return;
      event.preventDefault();
      browsing.set(true);
      setPresses((n) => n + 1);
    }
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, []);
}

export function Sidebar() {
  const viewer = useViewer();
  const { data, error } = useQuery(query);
  const top = JSON.stringify(topFilter(viewer, data));
  const whole = useMemo(() => top && new TreeModel("nested", JSON.parse(top)), [top]);
  const path = useSignal(trail);
  useEffect(() => void (whole && whole.reveal(path)), [whole, path]);

  const search = useSearch();
  const model = useMemo(() => (search.filter ? new TreeModel("flat", JSON.parse(search.filter)) : whole), [whole, search.filter]);
  const name = useRef(/** @type {HTMLInputElement | null} */ (null));
  useSlashKey(name);
  function clear() {
    search.clear();
    name.current?.focus();
  }

  // Results that lack a newly opened resource give way to the tree, unless the user is busy with them.
  const selected = path.at(-1);
  useEffect(() => {
    if (selected && model && model !== whole && !model.top.has(selected) && !document.activeElement?.closest(".search")) search.clear();
  }, [selected]);

  const [width, resize] = useSidebarWidth();
  return html`
    <aside id="sidebar" className=${classes("sidebar", useSignal(browsing) && "open")} aria-label="Browse" style=${{ "--width": `${width}px` }} onKeyDown=${closeOnEscape}>
      <${Search} search=${search} kinds=${data?.kinds ?? []} nameRef=${name} />
      ${model ? html`<${Results} model=${model} selected=${selected} clear=${clear} />` : error ? html`<${Failure} error=${error} />` : html`<${Loading} />`}
      <${Resizer} width=${width} resize=${resize} />
    </aside>`;
}

/** @param {{model: TreeModel, selected?: string, clear: () => void}} props */
function Results({ model, selected, clear }) {
  const rows = useSignal(model.rows);
  const searching = model.layout === "flat";
  const { error, items, total, readAt } = model.top;
  const failed = !!error && items.length === 0;
  const empty = failed || rows.length === 0;

  // Focus that went ahead to the results returns if there are none.
  const source = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => void (empty && document.activeElement?.id === "tree" && source.current?.focus()), [empty]);
  return html`
    <div className="results">
      ${searching && html`
        <p className="matches">
          <span role="status">${readAt < 0 ? "Searching…" : !failed && `${count(total, "resource")} found`}</span>
          <button className="link" onClick=${clear}>Clear</button>
        </p>`}
      ${failed && html`<${FilterFailure} error=${error} title=${searching ? "This search failed" : undefined} />`}
      ${rows.length === 0 && (searching
        ? html`<${Empty} icon="search" title="Nothing matches">Try a shorter name, or fewer conditions.<//>`
        : html`<${Empty} icon="info" title="No resources">There is nothing that you may read yet.<//>`)}
      <div className="tree-frame" hidden=${empty} onFocus=${(/** @type {any} */ event) => (source.current = event.relatedTarget)}>
        <${Tree} model=${model} selected=${selected} />
      </div>
    </div>`;
}
