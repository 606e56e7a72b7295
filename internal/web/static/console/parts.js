// Small pieces that every page uses.
import { duration } from "./format.js";
import { Icon, KindMark } from "./icons.js";
import { refresh } from "./live.js";
import { resourceLink } from "./route.js";
import { Signal, useSignal } from "./signal.js";
import { html, useEffect, useId, useState } from "./ui.js";

/** @import { ReactNode } from "react" */
/** @import { IconName } from "./icons.js" */

const now = new Signal(Date.now());
setInterval(() => now.set(Date.now()), 1000);

/** @param {{since: string, suffix?: string}} props */
export function Elapsed({ since, suffix = "" }) {
  const then = new Date(since);
  return html`<time dateTime=${since} title=${then.toLocaleString()}>${duration(useSignal(now) - then.getTime())}${suffix}</time>`;
}

/** @param {{at: string}} props */
export const Ago = ({ at }) => html`<${Elapsed} since=${at} suffix=" ago" />`;

/** @param {string} title */
export function useTitle(title) {
  useEffect(() => void (document.title = `${title} · Arbor`), [title]);
}

/** @param {{tone?: string, icon?: IconName, children: ReactNode}} props */
export const Badge = ({ tone = "", icon, children }) =>
  html`<span className="badge ${tone}">${icon && html`<${Icon} name=${icon} />`}${children}</span>`;

/** @param {{tone?: string, icon?: IconName, title: string, role?: string, children: ReactNode}} props */
export const Callout = ({ tone = "", icon = "warning", title, role, children }) => html`
  <div className="callout ${tone}" role=${role}>
    <${Icon} name=${icon} />
    <div><strong>${title}</strong>${children}</div>
  </div>`;

/** @param {{title: string, aside?: ReactNode, children: ReactNode}} props */
export function Card({ title, aside, children }) {
  const id = useId();
  return html`<section className="card" aria-labelledby=${id}><header><h2 id=${id}>${title}</h2>${aside}</header>${children}</section>`;
}

/** @param {{icon: IconName, tone?: string, title: string, heading?: "h1" | "h2", children: ReactNode}} props */
export const Empty = ({ icon, tone = "", title, heading = "h2", children }) =>
  html`<div className="empty ${tone}"><${Icon} name=${icon} /><${heading}>${title}<//><p>${children}</p></div>`;

export const Loading = () => html`<div className="skeleton" role="status" aria-label="Loading"><i /><i /><i /></div>`;

/** @param {{error: Error & {code?: string}, title?: string, retry?: () => void}} props */
export const Failure = ({ error, title = "This could not be loaded", retry = refresh }) => html`
  <${Callout} tone="danger" role="alert" title=${title}>
    <p>${error.message}</p>
    ${error.code !== "INVALID" && error.code !== "FORBIDDEN" && html`<button type="button" onClick=${retry}>Try again</button>`}
  <//>`;

/**
 * Is Failure for a read with a label selector that the user has typed.
 * @param {{error: import("./api.js").ApiError, title?: string}} props
 */
export function FilterFailure({ error, title }) {
  const aboutLabels = error.extensions?.violations?.some((/** @type {{path: string}} */ { path }) => path.endsWith("/labelSelector"));
  if (!aboutLabels) return html`<${Failure} error=${error} title=${title} />`;
  return html`
    <${Callout} role="alert" icon="info" title="That is not a selector">
      <p>Write labels as <code>env=prod</code>, with commas between them. You can also use <code>env!=prod</code>, <code>tier in (web,api)</code> and <code>!legacy</code>.</p>
    <//>`;
}

/**
 * Shows a read in each of its states.
 * @template T
 * @param {import("./query.js").Result<T>} result
 * @param {(data: T) => ReactNode} show
 */
export function loaded({ data, error }, show) {
  const failure = error && html`<${Failure} error=${error} title=${data && "This may be out of date"} />`;
  return html`<${window.React.Fragment}>${failure}${data ? show(data) : !error && html`<${Loading} />`}<//>`;
}

/** @param {{resource: import("./types.js").Identity & {path?: string}}} props */
export const ResourceLink = ({ resource: { uid, kind, name, path } }) =>
  html`<a className="resource-link" href=${resourceLink(uid)} title=${kind}><${KindMark} kind=${kind} /><span>${path ?? name}</span></a>`;

/** @param {{resource: import("./types.js").Summary}} props */
export const Tombstone = ({ resource }) => resource.deletionTimestamp && html`<${Badge} tone="warning">Deleting<//>`;

/**
 * A button that has nowhere to go stays in place and keeps the focus.
 * @param {{paging: ReturnType<typeof import("./query.js").usePaging>, next?: string | false | null, labels?: string[]}} props
 */
export const Pager = ({ paging, next, labels = ["Previous", "Next"] }) =>
  (paging.after || next) &&
  html`<div className="pager">
    <button aria-disabled=${!paging.after} onClick=${paging.back}>${labels[0]}</button>
    <button aria-disabled=${!next} onClick=${() => next && paging.forward(next)}>${labels[1]}</button>
  </div>`;

/**
 * Draws its children only while it is open.
 * @param {{summary: string, children: ReactNode}} props
 */
export function Disclosure({ summary, children }) {
  const [open, setOpen] = useState(false);
  return html`<details onToggle=${(/** @type {any} */ event) => setOpen(event.target.open)}><summary>${summary}</summary>${open && children}</details>`;
}

const notice = new Signal(/** @type {{text: string} | null} */ (null));

/** @param {string} text */
export function notify(text) {
  const mine = { text };
  notice.set(mine);
  setTimeout(() => notice.get() === mine && notice.set(null), 5000);
}

export function Notices() {
  const text = useSignal(notice)?.text;
  return html`<div className="notices" role="status">${text && html`<p>${text}</p>`}</div>`;
}

/** @param {{text: string, what: string}} props */
export function Copy({ text, what }) {
  const copy = () => navigator.clipboard.writeText(text).then(() => notify(`Copied the ${what}.`), (error) => notify(error.message));
  // Browsers offer the clipboard only over HTTPS and on loopback.
  return isSecureContext && html`<button onClick=${copy}><${Icon} name="copy" />Copy ${what}</button>`;
}
