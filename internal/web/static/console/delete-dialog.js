import { request, summary } from "./api.js";
import { Confirm } from "./dialog.js";
import { count, isReleasable, number } from "./format.js";
import { KindMark } from "./icons.js";
import { Callout, loaded } from "./parts.js";
import { useQuery } from "./query.js";
import { html, useState } from "./ui.js";

/** @import { Preview, Resource } from "./types.js" */

const previewQuery = `query Preview($uid: ID!) {
  resource(ref: $uid) {
    deletionPreview {
      totalCount outsideSubtreeCount hiddenCount
      kinds { group kind count }
      finalizers { finalizer count }
      resources(first: 200) { nodes { resource { ${summary} ancestors { uid } } owner { uid kind name } } }
    }
  }
}`;
const deleteMutation = `mutation Delete($uid: ID!) { deleteResource(input: { ref: $uid }) { outcome } }`;

/**
 * Deletes by uid, so never a namesake that has replaced the resource since the page was read.
 * @param {{resource: Resource, onClose: () => void}} props
 */
export function DeleteDialog({ resource, onClose }) {
  const { uid, kind, name, path } = resource;
  const result = useQuery(previewQuery, { uid });
  const [typed, setTyped] = useState("");
  /** @type {Preview | undefined} */
  const preview = result.data?.resource?.deletionPreview;
  const others = preview ? preview.totalCount + preview.hiddenCount : 0;
  const tooLarge = result.error?.code === "TOO_LARGE";
  const asksName = others > 0 || tooLarge;

  async function act() {
    const { deleteResource } = await request(deleteMutation, { uid });
    return deleteResource.outcome === "DELETED" ? `Deleted ${path}.` : `Deleting ${path}.`;
  }
  return html`
    <${Confirm} title="Delete ${kind} ${name}?" verb=${others ? `Delete ${count(others + 1, "resource")}` : "Delete"}
      ready=${(tooLarge || (!!preview && !result.error)) && (!asksName || typed.trim() === name)} act=${act} onClose=${onClose}>
      ${tooLarge
        ? html`<${Callout} tone="danger" title="This deletes too many resources to preview"><p>It cannot be undone.</p><//>`
        : loaded(result, () => (preview ? html`<${Reach} resource=${resource} preview=${preview} />` : html`<p>It is gone already.</p>`))}
      ${asksName && html`
        <label className="field">
          <span>Type <code>${name}</code> to confirm</span>
          <input value=${typed} autoComplete="off" spellCheck=${false} onChange=${(/** @type {any} */ event) => setTyped(event.target.value)} />
        </label>`}
    <//>`;
}

/** @param {{resource: Resource, preview: Preview}} props */
function Reach({ resource, preview }) {
  const { totalCount, outsideSubtreeCount, hiddenCount, kinds, finalizers, resources } = preview;
  const outside = resources.nodes.filter((node) => !node.resource.ancestors.some(({ uid }) => uid === resource.uid));
  const others = totalCount + hiddenCount;
  const own = resource.finalizers.filter(isReleasable);
  return html`
    <p>This deletes <code>${resource.path}</code>${others ? html` and <strong>${count(others, "other resource")}</strong>` : " and nothing else"}. It cannot be undone.</p>
    ${kinds.length > 0 && html`
      <ul className="chips" aria-label="By kind">
        ${kinds.map((k) => html`<li key=${k.group + k.kind} title=${k.group}><${KindMark} kind=${k.kind} />${k.kind} <b>${number(k.count)}</b></li>`)}
      </ul>`}
    ${outsideSubtreeCount > 0 && html`
      <${Callout} tone="danger" title="${count(outsideSubtreeCount, "resource")} outside this subtree would go too">
        <p>A resource is deleted with any one of its owners, wherever it is.</p>
        <${Reached} nodes=${outside.slice(0, 8)} total=${outsideSubtreeCount} />
      <//>`}
    ${hiddenCount > 0 && html`
      <${Callout} tone="danger" title="${count(hiddenCount, "resource")} that you may not read would go too">
        <p>Nothing else in this preview includes them.</p>
      <//>`}
    ${own.length + finalizers.length > 0 && html`
      <${Callout} tone="warning" icon="clock" title="Controllers must clean up first">
        <ul>
          ${own.map((finalizer) => html`<li key=${finalizer}><code>${finalizer}</code> on this ${resource.kind}</li>`)}
          ${finalizers.map((f) => html`<li key=${f.finalizer}><code>${f.finalizer}</code> on ${count(f.count, "other resource")}</li>`)}
        </ul>
      <//>`}
    ${totalCount > 0 && html`<details><summary>List what would go</summary><${Reached} nodes=${resources.nodes} total=${totalCount} /></details>`}`;
}

/** @param {{nodes: Preview["resources"]["nodes"], total: number}} props */
const Reached = ({ nodes, total }) => html`
  <ul className="reached">
    ${nodes.map(({ resource, owner }) => html`
      <li key=${resource.uid}><code>${resource.path}</code>${owner && html` <small>with ${owner.kind} ${owner.name}</small>`}</li>`)}
    ${total > nodes.length && html`<li><small>${number(total - nodes.length)} not listed</small></li>`}
  </ul>`;
