import { parseExact } from "./exact.js";
import { adoptToken, getToken } from "./token.js";

const { React, ReactDOM, GraphiQL } = window;
const examples = ["tree", "blockers", "create", "delete"];

/** GraphiQL rounds the numbers in variables, so the fetcher reads them from the editor. */
let variablesText = () => "";

function Logo() {
  const { variableEditor } = GraphiQL.React.useEditorContext({ nonNull: true });
  variablesText = () => variableEditor?.getValue() ?? "";
  return React.createElement("a", { className: "graphiql-logo-link", href: "/" }, "Arbor");
}

/** @type {import("@graphiql/toolkit").Fetcher} */
async function fetcher(params, options) {
  const headers = new Headers({ "Content-Type": "application/json", Accept: "application/graphql-response+json" });
  if (getToken()) headers.set("Authorization", `Bearer ${getToken()}`);
  for (const [name, value] of Object.entries(options?.headers ?? {})) headers.set(name, value);
  const variables = params.variables && parseExact(variablesText());
  const response = await fetch("/graphql", { method: "POST", headers, body: JSON.stringify({ ...params, variables }) });
  return parseExact(await response.text());
}

adoptToken();
addEventListener("hashchange", () => location.reload());
const defaultTabs = await Promise.all(
  examples.map(async (name) => ({ query: await (await fetch(`/static/examples/${name}.graphql`)).text() })),
);
ReactDOM.createRoot(/** @type {HTMLElement} */ (document.getElementById("graphiql"))).render(
  React.createElement(
    GraphiQL,
    {
      fetcher,
      defaultTabs,
      defaultHeaders: getToken() ? undefined : JSON.stringify({ Authorization: "Bearer <token>" }, null, 2),
      defaultEditorToolsVisibility: getToken() ? false : "headers",
    },
    React.createElement(GraphiQL.Logo, null, React.createElement(Logo)),
  ),
);
