import { request } from "./api.js";
import { Confirm } from "./dialog.js";
import { controllerOf, count } from "./format.js";
import { Callout, loaded } from "./parts.js";
import { useQuery } from "./query.js";
import { html } from "./ui.js";

/**
 * A finalizer to take off `resource` or, with `all`, off every tombstone that holds up its deletion.
 * @typedef {{finalizer: string, resource: import("./types.js").Summary, all?: boolean}} Release
 */

const holdersQuery = `query Holders($filter: ResourceFilter!) { resources(filter: $filter, first: 5) { totalCount nodes { path } } }`;
const releaseOne = `mutation Release($uid: ID!, $finalizer: String!) { updateFinalizers(input: { ref: $uid, remove: [$finalizer] }) { outcome } }`;
const releaseAll = `mutation ReleaseAll($finalizer: String!, $filter: ResourceFilter!) {
  removeFinalizer(finalizer: $finalizer, filter: $filter) { removed remaining }
}`;

/** @param {Release & {onClose: () => void}} props */
export const ReleaseDialog = (props) => html`<${props.all ? ReleaseAll : ReleaseOne} ...${props} />`;

/** @param {Release & {onClose: () => void}} props */
function ReleaseOne({ finalizer, resource, onClose }) {
  async function act() {
    await request(releaseOne, { uid: resource.uid, finalizer });
    return `Released ${resource.path}.`;
  }
  return html`
    <${Confirm} title="Release this finalizer?" verb="Release and skip cleanup" ready=${true} act=${act} onClose=${onClose}>
      <p>This takes <code>${finalizer}</code> off <code>${resource.path}</code>, so that its deletion can go on.</p>
      <${Skipped} finalizer=${finalizer} subject="${resource.kind} ${resource.name}" />
    <//>`;
}

/** @param {Release & {onClose: () => void}} props */
function ReleaseAll({ finalizer, resource, onClose }) {
  const filter = { blocking: resource.uid, deleting: true, finalizer };
  const result = useQuery(holdersQuery, { filter });
  const total = result.data?.resources.totalCount ?? 0;
  async function act() {
    for (let released = 0; ; ) {
      const { removed, remaining } = (await request(releaseAll, { finalizer, filter })).removeFinalizer;
      released += removed;
      if (remaining === 0) return `Released ${count(released, "resource")}.`;
    }
  }
  return html`
    <${Confirm} title="Release this finalizer everywhere in the deletion?" verb="Release and skip cleanup" ready=${total > 0} act=${act} onClose=${onClose}>
      ${loaded(result, (/** @type {{resources: {nodes: {path: string}[]}}} */ { resources: { nodes } }) => html`
        <p>This takes <code>${finalizer}</code> off the <strong>${count(total, "resource")}</strong> that <code>${resource.path}</code> waits for.</p>
        <ul className="reached">
          ${nodes.map(({ path }) => html`<li key=${path}><code>${path}</code></li>`)}
          ${total > nodes.length && html`<li><small>and ${count(total - nodes.length, "other")}</small></li>`}
        </ul>
        <${Skipped} finalizer=${finalizer} subject="these resources" />`)}
    <//>`;
}

/** @param {{finalizer: string, subject: string}} props */
function Skipped({ finalizer, subject }) {
  const step = finalizer.slice(controllerOf(finalizer).length + 1);
  return html`
    <${Callout} tone="danger" title="Cleanup will be skipped">
      <p>Arbor will not wait for <code>${controllerOf(finalizer)}</code> to finish its ${step && html`<code>${step}</code> `}work on ${subject}.</p>
      <p>What it has not yet saved may be lost, and what it made outside Arbor may be left behind. This cannot be undone.</p>
    <//>
    <p className="muted">If the controller can be repaired, do that instead: it will remove the finalizer itself.</p>`;
}
