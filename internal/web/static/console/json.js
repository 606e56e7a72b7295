import { pretty } from "./format.js";
import { html, useMemo } from "./ui.js";

/** Past this many characters, colours would cost more than they give. */
const longestColoured = 100_000;
const token = /("(?:[^"\\]|\\.)*":?|-?\d[\d.eE+-]*|true|false|null)/;

/** @param {string} text */
function colour(text) {
  if (text.length > longestColoured) return text;
  return text.split(token).map((part, i) => {
    if (i % 2 === 0) return part;
    const type = part.endsWith(":") ? "key" : part.startsWith('"') ? "string" : "literal";
    return html`<span key=${i} className=${type}>${part}</span>`;
  });
}

/** @param {{value: unknown}} props */
export function Json({ value }) {
  const text = pretty(value);
  return html`<pre className="code">${useMemo(() => colour(text), [text])}</pre>`;
}

/** @type {Record<string, [string, string]>} */
const marks = { "+": ["ins", "added"], "-": ["del", "removed"], " ": ["span", ""] };

/** @param {{before: string, after: string}} props */
export function Diff({ before, after }) {
  const patch = useMemo(
    () => window.Diff.structuredPatch("", "", `${before}\n`, `${after}\n`, "", "", { context: 2, maxEditLength: 2000 }),
    [before, after],
  );
  if (!patch) return html`<details><summary>Too much changed to compare. Show this revision</summary><pre className="code">${after}</pre></details>`;
  return patch.hunks.map(
    (hunk, i) => html`<pre key=${i} className="code diff">${hunk.lines.map((line, j) => {
      const [Tag, className] = marks[line[0]];
      return html`<${Tag} key=${j} className="line ${className}">${line[0]} ${line.slice(1)}<//>`;
    })}</pre>`,
  );
}
