// The fields above the tree.
import { Icon } from "./icons.js";
import { resourceLink } from "./route.js";
import { html, useEffect, useState } from "./ui.js";

const blank = { name: "", kind: "", labels: "" };
const typingMs = 200;

/** @typedef {ReturnType<typeof useSearch>} SearchState */

/**
 * Returns the uid or path that a text is, or that it links to. No name has a slash.
 * @param {string} text
 */
function referenceIn(text) {
  const ref = text.trim().toLowerCase().replace(/^\S*#\/resources\/|\?\S*$/g, "").replace(/^\/|\/$/g, "");
  return /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$|^[\w.-]+(\/[\w.:-]+)+$/.test(ref) ? ref : undefined;
}

/**
 * Returns the filter as JSON, which is "{}" if nothing is searched for.
 * @param {typeof blank} fields
 */
const filterOf = ({ name, kind, labels }) =>
  JSON.stringify({ nameContains: name.trim().toLowerCase() || undefined, kinds: kind ? [kind] : undefined, labelSelector: labels.trim() || undefined });

/** `filter` follows `fields` when the typing pauses, or at `flush`. It is null while nothing is searched for. */
export function useSearch() {
  const [fields, setFields] = useState(blank);
  const [filter, setFilter] = useState(filterOf(blank));
  const reference = referenceIn(fields.name);
  const flush = () => setFilter(filterOf(reference ? blank : fields));
  useEffect(() => {
    const timer = setTimeout(flush, typingMs);
    return () => clearTimeout(timer);
  }, [fields]);
  function clear() {
    setFields(blank);
    setFilter(filterOf(blank));
  }
  return { fields, setFields, reference, filter: filter === filterOf(blank) ? null : filter, flush, clear };
}

/** @param {{search: SearchState, kinds: import("./tree-top.js").Kind[], nameRef: import("react").Ref<HTMLInputElement>}} props */
export function Search({ search: { fields, setFields, reference, flush, clear }, kinds, nameRef }) {
  /** @param {string} ref */
  function open(ref) {
    clear();
    location.hash = resourceLink(ref);
  }

  /** @param {keyof typeof blank} field */
  const bind = (field) => ({
    value: fields[field], spellCheck: false, autoComplete: "off",
    /** @param {import("react").ChangeEvent<HTMLInputElement>} event */
    onChange({ target: { value }, nativeEvent }) {
      const { inputType, data, isComposing } = /** @type {InputEvent} */ (nativeEvent);
      // A phone's keyboard pastes by inserting the whole text at once.
      const pasted = inputType?.startsWith("insertFrom") || (data === value && !isComposing);
      const ref = field === "name" && pasted && referenceIn(value);
      if (ref) open(ref);
      else setFields({ ...fields, [field]: value });
    },
  });

  /** @param {import("react").KeyboardEvent} event */
  function onKeyDown(event) {
    if (event.key === "Escape" && filterOf(fields) !== filterOf(blank)) {
      event.stopPropagation();
      clear();
    }
    if (event.key !== "ArrowDown" && event.key !== "Enter") return;
    event.preventDefault();
    if (reference && event.key === "Enter") open(reference);
    else document.getElementById("tree")?.focus();
  }
  return html`
    <div className="search" role="search" onBlur=${flush}>
      <label className="by-name">
        <${Icon} name="search" />
        <input ref=${nameRef} aria-label="Search by name" placeholder="Search by name, path or uid" onKeyDown=${onKeyDown} ...${bind("name")} />
        <kbd aria-hidden="true">/</kbd>
      </label>
      <select aria-label="Kind" ...${bind("kind")}>
        <option value="">Any kind</option>
        ${kinds.map(({ kind, plural, group }) => html`
          <option key=${plural} value=${plural}>${kinds.some((k) => k.kind === kind && k.plural !== plural) ? `${kind} (${group})` : kind}</option>`)}
      </select>
      <input aria-label="Label selector" placeholder="Labels: env=prod" onKeyDown=${onKeyDown} ...${bind("labels")} />
      ${reference && html`<small role="status">Press <kbd>Enter</kbd> to open this address.</small>`}
    </div>`;
}
