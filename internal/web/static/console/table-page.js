// The resources of one kind.
import { count } from "./format.js";
import { Icon, KindMark } from "./icons.js";
import { kindsLink } from "./kinds-page.js";
import { changesOf } from "./live.js";
import { FilterFailure, Loading, Pager, loaded, useTitle } from "./parts.js";
import { useLive, usePaging, useQuery } from "./query.js";
import { NotFound } from "./resource-page.js";
import { newLink, useRoute } from "./route.js";
import { Scope, scopeFields } from "./scope.js";
import { columnsOf, comparable } from "./table-columns.js";
import { Comparisons, HealthFilter, TextFilter } from "./table-filters.js";
import { readRows } from "./table-rows.js";
import { filterOf, orderOf, resetView, setView, viewOf } from "./table-view.js";
import { html, useEffect, useRef } from "./ui.js";

/** @import { Column } from "./table-columns.js" */
/** @import { Row, Version } from "./table-rows.js" */

/** @typedef {{plural: string, kind: string, group: string, parent: {plural: string} | null, versions: Version[]}} Kind */

const kindQuery = `query Table($plural: String!) {
  kind(name: $plural) { kind group plural builtIn parent { plural } versions { name apiVersion served storage columns { name pointer } } }
  ${scopeFields}
}`;

/** @param {{plural: string}} props */
export function TablePage({ plural }) {
  useTitle(plural);
  return loaded(useQuery(kindQuery, { plural }), ({ kind, kinds, viewer }) => {
    if (!kind) return html`<${NotFound}>No kind has the name ${plural}. <a href=${kindsLink()}>See the kinds</a><//>`;
    const link = creationLink(kind, new Scope({ kinds, viewer }));
    return html`
      <header className="page-head">
        <${KindMark} kind=${kind.kind} />
        <div><h1>${kind.plural}</h1><p className="muted">${kind.kind} · ${kind.group}</p></div>
        ${link && html`<a className="create" href=${link}>New</a>`}
      </header>
      <${Table} kind=${kind} />`;
  });
}

/**
 * Returns the link to a new resource, or null if the viewer has nowhere to create one.
 * @param {Kind} kind
 * @param {Scope} scope
 */
function creationLink({ plural, parent }, scope) {
  const places = scope.placesFor(plural);
  if (places.length === 0) return null;
  const onlyParent = places.length === 1 && places[0]?.startsWith(`${parent?.plural}/`) ? places[0] : undefined;
  return newLink(plural, onlyParent);
}

/** @param {{kind: Kind}} props */
function Table({ kind }) {
  const { params } = useRoute();
  const view = viewOf(params);
  const paging = usePaging("after");
  const version = kind.versions.find(({ storage }) => storage) ?? kind.versions[0];
  const columns = columnsOf(version, !!kind.parent);
  const filter = filterOf(kind.plural, view);
  const variables = { filter, ...orderOf(view), after: paging.after };
  const on = changesOf(kind.kind);
  const { data, error, stale } = useLive(JSON.stringify([version, variables]), (signal) => readRows(version, variables, signal), { keep: true, on });
  const rows = data?.nodes ?? [];

  const card = useRef(/** @type {HTMLElement | null} */ (null));
  useEffect(() => void card.current?.querySelector("thead")?.scrollIntoView({ block: "nearest" }), [paging.after]);
  const filters = useRef(/** @type {HTMLElement | null} */ (null));
  function reset() {
    resetView();
    filters.current?.querySelector("input")?.focus();
  }
  // The cursor of stale rows belongs to another page, filter or sort.
  const steps = stale ? { ...paging, forward() {} } : paging;

  return html`
    <div ref=${filters} className="filters" role="search" aria-label="Filter the table">
      <${TextFilter} param="name" value=${view.name} label="Filter by name" />
      <${TextFilter} param="labels" value=${view.labels} label="Filter by labels" placeholder="Labels: env=prod" />
      <${HealthFilter} chosen=${view.health} />
      <${Comparisons} key=${JSON.stringify(version.columns)} columns=${comparable(columns)} comparisons=${view.comparisons} rows=${rows} />
    </div>
    <div ref=${card} className="card table-card">
      ${error && html`<${FilterFailure} error=${error} title=${data && "This may be out of date"} />`}
      <${Grid} label=${kind.plural} columns=${columns} rows=${rows} sort=${view.sort} busy=${!!stale} />
      ${!data && !error && html`<${Loading} />`}
      ${data?.nodes.length === 0 && html`<p className="none">${absence(params)}</p>`}
      <footer>
        <span role="status">${data && html`<${Total} filter=${filter} on=${on} />`}</span>
        ${params.size > 0 && html`<button className="link" onClick=${reset}>Reset</button>`}
        <${Pager} paging=${steps} next=${data?.pageInfo.hasNextPage && data.pageInfo.endCursor} />
      </footer>
    </div>`;
}

/** @param {URLSearchParams} params */
function absence(params) {
  if (params.has("after")) return "Nothing is left on this page.";
  return [...params.keys()].some((param) => param !== "sort") ? "Nothing matches." : "There are none that you may read.";
}

/**
 * A count reads every match, so it has a request of its own, which the rows do not wait for.
 * @param {{filter: object, on: ReturnType<typeof changesOf>}} props
 */
function Total({ filter, on }) {
  const { data, error } = useQuery(`query Total($filter: ResourceFilter) { resources(filter: $filter, first: 0) { totalCount } }`, { filter }, { on });
  if (error) return "Not counted";
  return data ? count(data.resources.totalCount, "resource") : "Counting…";
}

/** @param {{label: string, columns: Column[], rows: Row[], sort: string, busy: boolean}} props */
const Grid = ({ label, columns, rows, sort, busy }) => html`
  <div className="table-frame" role="region" aria-label=${label} tabIndex="0">
    <table aria-label=${label} aria-busy=${busy}>
      <thead><tr>${columns.map((column, i) => html`<${Heading} key=${i} column=${column} sort=${sort} />`)}</tr></thead>
      <tbody>
        ${rows.map((row) => html`
          <tr key=${row.uid}>
            ${columns.map(({ cell }, i) => (i === 0 ? html`<th key=${i} scope="row">${cell(row)}</th>` : html`<td key=${i}>${cell(row)}</td>`))}
          </tr>`)}
      </tbody>
    </table>
  </div>`;

/**
 * Sorts up, then down, then as the tree does.
 * @param {{column: Column, sort: string}} props
 */
function Heading({ column: { name, pointer }, sort }) {
  const cycle = [pointer, `-${pointer}`, ""];
  const step = cycle.indexOf(sort);
  return html`
    <th scope="col" aria-sort=${["ascending", "descending"][step]}>
      <button onClick=${() => setView({ sort: cycle[(step + 1) % cycle.length] })}>${name}<${Icon} name="chevron" /></button>
    </th>`;
}
