// The libraries are loaded as plain scripts, so they are globals.
declare global {
  interface Window {
    React: typeof import("react");
    htm: { bind(createElement: unknown): unknown };
    dagre: typeof import("@dagrejs/dagre");
    Diff: typeof import("diff");
    ReactDOM: typeof import("react-dom/client");
    GraphiQL: typeof import("graphiql").GraphiQL & { React: typeof import("@graphiql/react"); GraphQL: typeof import("graphql") };
  }

  interface JSON {
    /** Returns a value that JSON.stringify writes as the given text. */
    rawJSON(text: string): { readonly rawJSON: string };
    isRawJSON(value: unknown): value is { readonly rawJSON: string };
    parse(text: string, reviver: (key: string, value: unknown, context: { source: string }) => unknown): any;
  }
}

export {};
