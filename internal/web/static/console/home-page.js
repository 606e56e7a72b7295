import { number } from "./format.js";
import { ChangeBadge } from "./history.js";
import { Ago, Card, ResourceLink, loaded, useTitle } from "./parts.js";
import { useQuery } from "./query.js";
import { deletionsLink } from "./route.js";
import { useIsOperator } from "./session.js";
import { classes, html } from "./ui.js";

const query = `query Home {
  all: resources(first: 0) { totalCount }
  tombstones: resources(filter: { deleting: true }, first: 0) { totalCount }
  kinds { plural }
  history(first: 12) { nodes { type at actor resource { uid kind name path revision } } }
}`;

export function HomePage() {
  useTitle("Resources");
  const operator = useIsOperator();
  return html`
    <header className="page-head">
      <div>
        <h1>Resources</h1>
        <p className="muted">${operator ? "Everything in the store" : "Everything that you may read"}, as it changes. Pick a resource in the tree, or press <kbd>/</kbd> to search.</p>
      </div>
    </header>
    ${loaded(useQuery(query), ({ all, tombstones, kinds, history }) => html`
      <div className="stats">
        <div className="card"><span>Resources</span><b>${number(all.totalCount)}</b></div>
        <div className="card"><span>Kinds</span><b>${number(kinds.length)}</b></div>
        <div className=${classes("card", tombstones.totalCount > 0 && "pending")}>
          <span>Being deleted</span><b>${number(tombstones.totalCount)}</b>
          ${operator && tombstones.totalCount > 0 && html`<a href=${deletionsLink}>See what they wait for</a>`}
        </div>
      </div>
      <${Card} title="Latest changes">
        ${history.nodes.length === 0 && html`<p className="none">Nothing has changed yet. <a href="/graphiql">GraphiQL</a> has an example that creates a first tree.</p>`}
        <ul className="list activity">
          ${history.nodes.map((/** @type {import("./types.js").Change} */ { type, at, actor, resource }) => html`
            <li key="${resource.uid} ${resource.revision}">
              <span><${ChangeBadge} type=${type} /></span>
              <${ResourceLink} resource=${resource} />
              <small>${actor} · <${Ago} at=${at} /></small>
            </li>`)}
        </ul>
      <//>`)}`;
}
