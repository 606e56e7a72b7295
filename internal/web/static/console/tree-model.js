// What the tree has read. Only the rows on the screen are ever read again, so a change costs the same
// under a parent of any size.
import { request, summary } from "./api.js";
import { pause, treeChanges } from "./live.js";
import { Signal } from "./signal.js";

/**
 * @typedef {import("./types.js").Summary & {children: {totalCount: number}, ancestors?: {uid: string}[], cursor: string, readAt: number, row?: Row}} Item
 * `readAt` is the value of treeChanges when the read began. `row` is kept, so that a new page does not remake every row.
 *
 * @typedef {{key: string, level: number, branch: Branch, index: number, item?: Item, expanded?: boolean}} Row
 * A row without an item stands for the rest of its branch. `expanded` is set only where it can change.
 */

const pageSize = 300;
/** How many rows above the screen a read starts, so that scrolling up does not need one for each row. */
const lookBehind = 100;

const query = `query Branch($filter: ResourceFilter, $after: String, $count: Boolean!, $outline: Boolean!) {
  resources(filter: $filter, first: ${pageSize}, after: $after) {
    totalCount @include(if: $count)
    pageInfo { hasNextPage }
    edges { cursor node { ${summary} children(first: 0) { totalCount } ancestors @include(if: $outline) { uid } } }
  }
}`;

/** The first so many resources that match a filter. */
class Branch {
  /** @type {Item[]} */
  items = [];
  total = 0;
  complete = false;
  readAt = -1;
  busy = false;
  /** @type {Error | undefined} */
  error;

  /** @param {object} filter */
  constructor(filter) {
    this.filter = filter;
  }

  /**
   * Reads one page, in place of the items from `start` on that it covers.
   * @param {number} start
   * @param {Layout} layout
   */
  async read(start, layout) {
    const readAt = treeChanges.get();
    const variables = { filter: this.filter, after: this.items[start - 1]?.cursor, count: this.readAt !== readAt || !!this.error };
    try {
      const { resources } = await request(query, { ...variables, outline: layout === "outline" });
      /** @type {Item[]} */
      const page = resources.edges.map((/** @type {any} */ edge) => ({ ...edge.node, cursor: edge.cursor, readAt, row: undefined }));
      const overlap = resources.pageInfo.hasNextPage ? this.items.findIndex((item) => item.uid === page[page.length - 1].uid) : -1;
      const rest = overlap < start ? [] : this.items.slice(overlap + 1);
      this.items = this.items.slice(0, start).concat(page, rest);
      if (rest.length === 0) this.complete = !resources.pageInfo.hasNextPage;
      this.total = resources.totalCount ?? this.total;
      // So many have gone from above the screen that the place in the list means nothing.
      if (this.total < start) [this.items, this.complete] = [[], false];
      this.error = undefined;
    } catch (error) {
      this.error = /** @type {Error} */ (error);
    }
    this.readAt = readAt;
  }
}

/**
 * `nested` expands on demand. `flat` lists matches. `outline` lists everything, indented below the
 * ancestors that the caller may read, for one who may be able to read no root.
 * @typedef {"nested" | "flat" | "outline"} Layout
 */

export class TreeModel {
  rows = new Signal(/** @type {Row[]} */ ([]));
  /** @type {Map<string, Branch>} */
  #expanded = new Map();

  /**
   * @param {Layout} layout
   * @param {object} filter selects the top rows
   */
  constructor(layout, filter) {
    this.layout = layout;
    this.top = new Branch(filter);
    this.#publish();
  }

  /**
   * @param {string} uid
   * @param {boolean} expanded
   */
  setExpanded(uid, expanded) {
    if (expanded === this.#expanded.has(uid)) return;
    if (expanded) this.#expanded.set(uid, new Branch({ parent: uid }));
    else this.#expanded.delete(uid);
    this.#publish();
  }

  /**
   * Reads whichever of the rows on the screen are missing or out of date.
   * @param {Row[]} visible
   */
  show(visible) {
    const current = treeChanges.get();
    if (this.top.items.length === 0 && this.top.readAt !== current) this.#read(this.top, 0);
    for (const { branch, index, item } of visible) {
      if (branch.error && branch.readAt === current) continue;
      if (item ? item.readAt !== current : branch.readAt !== current) this.#read(branch, Math.max(0, index - lookBehind));
      else if (!item) this.#read(branch, branch.items.length);
    }
  }

  /**
   * @param {Branch} branch
   * @param {number} start
   */
  async #read(branch, start) {
    if (branch.busy) return;
    branch.busy = true;
    const started = performance.now();
    await branch.read(Math.min(start, branch.items.length), this.layout);
    if (branch.readAt !== treeChanges.get()) {
      this.#publish();
      await pause(started);
    }
    branch.busy = false;
    this.#publish();
  }

  #publish() {
    /** @type {Row[]} */
    const rows = [];
    /** @type {(branch: Branch, level: number, key: string) => void} */
    const add = (branch, level, key) => {
      branch.items.forEach((item, index) => {
        const expandable = this.layout === "nested" && item.children.totalCount > 0;
        const below = expandable && this.#expanded.get(item.uid);
        const expanded = expandable ? !!below : undefined;
        if (item.row?.index !== index || item.row.expanded !== expanded) {
          item.row = { key: item.uid, level: level + (item.ancestors?.length ?? 0), branch, index, item, expanded };
        }
        rows.push(item.row);
        if (below) add(below, level + 1, item.uid);
      });
      // A branch that was read empty may have gained children since, as its parent's count says.
      const refilled = branch !== this.top && branch.items.length === 0 && branch.readAt !== treeChanges.get();
      if (!branch.complete || branch.error || refilled) rows.push({ key: `rest-${key}`, level, branch, index: branch.items.length });
    };
    add(this.top, 1, "top");
    this.rows.set(rows);
  }
}
