import { count } from "./format.js";
import { Icon } from "./icons.js";
import { Empty, Failure } from "./parts.js";
import { useQuery } from "./query.js";
import { useIsOperator } from "./session.js";
import { Signal, useSignal } from "./signal.js";
import { TreeModel } from "./tree-model.js";
import { Tree } from "./tree.js";
import { html, useEffect, useMemo, useRef, useState } from "./ui.js";

/** The uids from the root down to the resource whose page is open. */
export const trail = new Signal(/** @type {string[]} */ ([]));

const blank = { name: "", kind: "", labels: "" };
const typingMs = 200;

/**
 * Returns the filter as JSON, which is "{}" if nothing is searched for.
 * @param {typeof blank} search
 */
const filterOf = ({ name, kind, labels }) =>
  JSON.stringify({ nameContains: name.trim().toLowerCase() || undefined, kinds: kind ? [kind] : undefined, labelSelector: labels.trim() || undefined });

export function Sidebar() {
  const operator = useIsOperator();
  const [search, setSearch] = useState(blank);
  const [filter, setFilter] = useState(filterOf(blank));
  useEffect(() => {
    const timer = setTimeout(() => setFilter(filterOf(search)), typingMs);
    return () => clearTimeout(timer);
  }, [search]);

  const whole = useMemo(() => (operator ? new TreeModel("nested", { root: true }) : new TreeModel("outline", {})), [operator]);
  const model = useMemo(() => (filter === "{}" ? whole : new TreeModel("flat", JSON.parse(filter))), [whole, filter]);
  const path = useSignal(trail);
  useEffect(() => path.forEach((uid) => whole.setExpanded(uid, true)), [whole, path]);

  const rows = useSignal(model.rows);
  const { error, items, total, readAt } = model.top;
  const failed = error && items.length === 0;
  return html`
    <aside className="sidebar" aria-label="Browse">
      <${Search} search=${search} setSearch=${setSearch} />
      ${model !== whole && html`
        <p className="matches">
          <span role="status">${readAt < 0 ? "Searching…" : !failed && `${count(total, "resource")} found`}</span>
          <button className="link" onClick=${() => setSearch(blank)}>Clear</button>
        </p>`}
      ${failed && html`<${Failure} error=${error} title=${model === whole ? undefined : "This search failed"} />`}
      ${rows.length === 0 && (model === whole
        ? html`<${Empty} icon="info" title="No resources">There is nothing that you may read yet.<//>`
        : html`<${Empty} icon="search" title="Nothing matches">Try a shorter name, or fewer conditions.<//>`)}
      <div className="tree-frame" hidden=${failed}><${Tree} key=${filter} model=${model} selected=${path.at(-1)} /></div>
    </aside>`;
}

/** @param {{search: typeof blank, setSearch: (search: typeof blank) => void}} props */
function Search({ search, setSearch }) {
  /** @type {{kind: string, plural: string, group: string}[]} */
  const kinds = useQuery(`query Kinds { kinds { kind plural group } }`).data?.kinds ?? [];
  const name = useRef(/** @type {HTMLInputElement | null} */ (null));
  useEffect(() => {
    /** @param {KeyboardEvent} event */
    function onKeyDown(event) {
      if (event.key !== "/" || /** @type {Element} */ (event.target).closest("input, select, dialog")) return;
      event.preventDefault();
      name.current?.focus();
    }
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, []);

  /** @param {keyof typeof blank} field */
  const bind = (field) => ({
    value: search[field], spellCheck: false, autoComplete: "off",
    onChange: (/** @type {import("react").ChangeEvent<HTMLInputElement>} */ event) => setSearch({ ...search, [field]: event.target.value }),
  });
  /** @param {KeyboardEvent} event */
  function onKeyDown(event) {
    if (event.key === "Escape") setSearch(blank);
    if (event.key !== "ArrowDown" && event.key !== "Enter") return;
    event.preventDefault();
    document.getElementById("tree")?.focus();
  }
  return html`
    <div className="search" role="search">
      <label className="by-name">
        <${Icon} name="search" />
        <input ref=${name} aria-label="Search by name" placeholder="Search by name" onKeyDown=${onKeyDown} ...${bind("name")} />
        <kbd aria-hidden="true">/</kbd>
      </label>
      <select aria-label="Kind" ...${bind("kind")}>
        <option value="">Any kind</option>
        ${kinds.map(({ kind, plural, group }) => html`
          <option key=${plural} value=${plural}>${kinds.some((k) => k.kind === kind && k.plural !== plural) ? `${kind} (${group})` : kind}</option>`)}
      </select>
      <input aria-label="Label selector" placeholder="Labels: env=prod" onKeyDown=${onKeyDown} ...${bind("labels")} />
    </div>`;
}
