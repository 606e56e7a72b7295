import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { after, before, test } from "node:test";
import { fileURLToPath } from "node:url";
import { button, create, openConsole, read, region, visit, write } from "./console.js";
import { launchBrowser, startArbor, until } from "./harness.js";

/** @import { Page } from "playwright-core" */

/** @type {import("./harness.js").Arbor} */
let arbor;
/** @type {import("playwright-core").Browser} */
let browser;

const globex = "organizations/globex";
const schema = {
  type: "object",
  required: ["size", "limits"],
  properties: {
    size: { enum: ["S", "M"], description: "How large. More text." },
    replicas: { type: "integer", minimum: 1, default: 2 },
    limits: { $ref: "#/$defs/limits" },
    ports: { type: "array", items: { type: "integer" } },
  },
  $defs: { limits: { type: "object", required: ["cpu"], properties: { cpu: { type: "integer", minimum: 1 } } } },
};

before(async () => {
  arbor = await startArbor();
  browser = await launchBrowser();
  const parent = { apiVersion: "rise.dev/v1alpha1", kind: "Organization" };
  const spec = { group: "platform.example.com", kind: "App", plural: "apps", parent, versions: [{ name: "v1", served: true, storage: true, schema }] };
  await write(arbor, { create: { apiVersion: parent.apiVersion, kind: "ResourceDefinition", name: "apps.platform.example.com", spec } });
  await write(arbor, ...Array.from({ length: 300 }, (_, i) => create("Route", globex, `route-${i}`, { spec: { host: "a", path: "/", zone: "x" } })));
});
after(() => Promise.all([browser?.close(), arbor?.stop()]));

/** @param {Page} page */
const area = (page) => page.getByRole("textbox", { name: "Manifest as YAML" });

/** @type {(page: Page) => Promise<string>} */
const textOf = async (page) => (await area(page).locator(".cm-line").allTextContents()).join("\n");

/** @type {(page: Page, text: string) => Promise<void>} */
async function paste(page, text) {
  await area(page).press("ControlOrMeta+a");
  await area(page).evaluate((node, text) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", text);
    node.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
  }, text);
}

/** @type {(page: Page, from: string, to: string) => Promise<void>} */
const change = async (page, from, to) => paste(page, (await textOf(page)).replace(from, to));

/** @type {(page: Page, ref: string) => Promise<void>} */
async function edit(page, ref) {
  await visit(page, `edit/${(await read(arbor, ref))?.uid}`);
  await page.getByRole("heading", { name: `Edit ${ref.split("/").at(-1)}`, exact: true }).waitFor();
}

/** @type {(page: Page, verb?: string) => Promise<void>} */
async function save(page, verb = "Save") {
  await button(page, "Review changes").click();
  await button(page, verb).click();
  await page.waitForURL(/#\/resources\//);
}

/** @type {(page: Page, text: string | RegExp) => Promise<void>} */
const problem = (page, text) => page.getByRole("list", { name: "Problems" }).getByRole("listitem").filter({ hasText: text }).waitFor();

/**
 * Returns JSON text, in which no number is rounded.
 * @type {(ref: string, field?: string) => Promise<string>}
 */
async function stored(ref, field = "spec") {
  const headers = { "Content-Type": "application/json", Authorization: `Bearer ${arbor.token}` };
  const response = await fetch(`${arbor.url}/graphql`, { method: "POST", headers, body: JSON.stringify({ query: `{ resource(ref: "${ref}") { ${field} } }` }) });
  return (await response.text()).trim().slice(`{"data":{"resource":{"${field}":`.length, -"}}}".length);
}

/** @type {(name: string, spec: string) => string} */
const route = (name, spec) => `apiVersion: platform.example.com/v1\nkind: Route\nmetadata: {name: ${name}, parent: ${globex}}\nspec:\n${spec}\n`;

/** @param {object[]} grants */
async function userWith(...grants) {
  const { createToken } = await arbor.graphql(`mutation ($input: TokenInput!) { createToken(input: $input) { secret } }`, { input: { subject: "ann", grants } });
  return { url: arbor.url, token: createToken.secret };
}

test("a user creates a child from its schema, past violations and a review", async (t) => {
  const page = await openConsole(t, browser, await userWith({ access: "write", under: globex }));
  await visit(page, `resources/${globex}`);
  await page.getByText("New child").click();
  assert.equal(await page.evaluate(() => performance.getEntriesByType("resource").some(({ name }) => name.includes("codemirror"))), false);
  await page.getByRole("link", { name: "New App" }).click();
  await area(page).waitFor();
  assert.match(await textOf(page), /spec:\n  size: S # How large. One of: S, M\n  limits:\n    cpu: 1\n  replicas: 2\n  # ports: \[\]\n$/);

  await button(page, "Review changes").click();
  await problem(page, "Line 4 /metadata/name: is required");
  await button(page, "Line 4").click();
  await page.keyboard.press("Backspace");
  await page.keyboard.press("Backspace");
  await page.keyboard.type("shop # a/b");
  assert.match(await textOf(page), /name: shop # a\/b\n/, "a slash is no shortcut here");
  await change(page, "cpu: 1", "cpu: 0\n  ports:\n    - 80\n    - http");
  await problem(page, "Line 10 /spec/limits/cpu");
  await problem(page, "Line 13 /spec/ports/1");
  assert.deepEqual(await page.locator(".cm-lintRange-error").evaluateAll((marks) => marks.map((mark) => mark.textContent)), ["cpu: 0", "- http"]);

  await change(page, "cpu: 0\n  ports:\n    - 80\n    - http", "cpu: 4");
  await page.keyboard.press("ControlOrMeta+Enter");
  await region(page, "What saving will do").getByText("shop").waitFor();
  assert.equal(await read(arbor, "apps/globex/shop"), null);
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "shop", exact: true }).waitFor();
  assert.deepEqual(JSON.parse(await stored("apps/globex/shop")), { size: "S", replicas: 2, limits: { cpu: 4 } });
});

test("a list that needs an item starts with one", async (t) => {
  const page = await openConsole(t, browser, arbor);
  await visit(page, "new/resourcedefinitions");
  await area(page).waitFor();
  assert.match(await textOf(page), /\n  versions:\n    - name: ""/);
});

test("the links follow the viewer's grants", async (t) => {
  const page = await openConsole(t, browser, await userWith({ access: "read", under: globex }, { access: "edit", kinds: ["services"], under: globex }));
  await visit(page, "resources/clusters/globex/eu-west");
  await page.getByText("New child").click();
  assert.deepEqual(await page.getByRole("link", { name: /^(New|Edit)/ }).allTextContents(), ["New Service"]);
  await visit(page, "resources/services/globex/eu-west/search");
  await page.getByRole("link", { name: "Edit" }).click();
  await area(page).waitFor();
});

test("protection is set and lifted", async (t) => {
  const page = await openConsole(t, browser, arbor);
  for (const wanted of [true, false]) {
    await edit(page, "routes/globex/route-1");
    await change(page, `protected: ${!wanted}`, `protected: ${wanted}`);
    await save(page);
    assert.equal(await stored("routes/globex/route-1", "protected"), String(wanted));
  }
});

const awkward = String.raw`  big: 9007199254740993
  fine: 0.1000000000000000055511151231257827
  half: -.5
  tagged: !!float 1e3
  words: [yes, no, on, 2027-01-04, 1:30, ~, True, "0123", "1e3", "", " x", "a: b", "a #b", "x:", "- y", "null", !!str 5]
  blocks: ["a\nb", "a\nb\n", "a\n\n", " a\nb", "a\n  b\n\nc", "a\r\nb", "a\tb\n", "\u00a0\u2028\u0085\ufeff\x7f", "🌳\n", "a\n \nb", "#\n---\n"]
  base: &base {a: 1, b: [[], {}, [[1]], {c: {d: "x\ny"}}]}
  merged: {<<: *base, a: 2}
  "<<": 1
  007: key
  __proto__: {x: 1}
  empty:`;

for (const script of ["", "delete JSON.rawJSON; delete JSON.isRawJSON"]) {
  test(`a text means what it does to arborctl, and what is stored reads back unchanged${script && ", without JSON.rawJSON"}`, async (t) => {
    const page = await openConsole(t, browser, arbor, { loads: 2 });
    await page.addInitScript(script);
    await page.reload();
    const name = `awkward-${script.length}`;
    await visit(page, "new/routes");
    await paste(page, route(name, awkward));
    await save(page, "Create");
    assert.match(await stored(`routes/globex/${name}`), /"big": ?9007199254740993\b/);

    const program = fileURLToPath(new URL("../../bin/arborctl", import.meta.url));
    const env = { ...process.env, ARBOR_SERVER: arbor.url, ARBOR_TOKEN: arbor.token };
    const applied = spawnSync(program, ["apply", "-f", "-"], { env, input: route(name, awkward), encoding: "utf8" });
    assert.match(applied.stdout + applied.stderr, /unchanged/);

    await edit(page, `routes/globex/${name}`);
    await button(page, "Review changes").click();
    await page.getByText("Nothing to save").waitFor();
  });
}

test("a text that is ambiguous or broken gets a message that names the cause", async (t) => {
  const page = await openConsole(t, browser, arbor);
  await edit(page, "routes/globex/route-2");
  const aliases = Array.from({ length: 30 }, (_, i) => `  a${i + 1}: &a${i + 1} [*a${i}, *a${i}]`).join("\n");
  for (const [spec, message] of [
    ["  a: 1\n  a: 2", `Line 6 the key "a" is repeated from line 5`],
    ["  a: 1\n---\nkind: Route", "Line 7 a second document starts here"],
    ["  a: 0123", "Line 5 0123 is ambiguous"],
    ["  a: 123e456", "Line 5 123e456 is ambiguous"],
    ["  a: !Ref b", "Line 5 the tag !Ref has no meaning"],
    ["  a: 1\n\tb: 2", "line 6 is indented with a tab"],
    ["  a: &a [*a]", "the alias *a is inside its own anchor"],
    [`  a0: &a0 x\n${aliases}`, "aliases make this manifest larger"],
    ["  a: 1\nspecs: {}", `Line 6 unknown key "specs"`],
  ]) {
    await paste(page, route("route-2", spec));
    await button(page, "Review changes").click();
    await problem(page, message);
  }
  await paste(page, route("renamed", ""));
  await problem(page, "Line 3 /metadata/name: cannot be changed");
});

test("a status report is no conflict, and another's edit loses nothing of either", async (t) => {
  const page = await openConsole(t, browser, arbor);
  const ref = "routes/globex/route-3";
  await edit(page, ref);
  await change(page, "host: a", "host: mine # a note");
  await button(page, "Review changes").click();
  await button(page, "Save").waitFor();
  await write(arbor, { patch: { ref, spec: { host: "theirs", path: "/theirs" }, labels: { team: "web" } } });
  await button(page, "Save").click();
  await region(page, "Changed meanwhile").getByText("/theirs").waitFor();
  await button(page, "Merge into my text").click();
  assert.match(await textOf(page), /host: mine # a note/);

  await button(page, "Review changes").click();
  await button(page, "Save").waitFor();
  await write(arbor, { updateStatus: { ref, status: { seen: true } } });
  await button(page, "Save").click();
  await page.waitForURL(/#\/resources\//);
  assert.deepEqual(JSON.parse(await stored(ref)), { host: "mine", path: "/theirs", zone: "x" });
  assert.deepEqual(JSON.parse(await stored(ref, "labels")), { team: "web" });
});

test("a merge goes by values, and undoing it brings the conflict back", async (t) => {
  const page = await openConsole(t, browser, arbor);
  const ref = "routes/globex/route-5";
  await edit(page, ref);
  await change(page, "host: a", "host: mine");
  await write(arbor, { patch: { ref, spec: { host: "theirs", port: 80, zone: "y" } } });
  await button(page, "Review changes").click();
  await button(page, "Merge into my text").click();
  await page.keyboard.press("Control+z");
  await button(page, "Review changes").click();
  await button(page, "Merge into my text").click();
  await save(page);
  assert.deepEqual(JSON.parse(await stored(ref)), { host: "mine", path: "/", port: 80, zone: "y" });
});

test("a merge keeps an edit to a spec's own metadata.generation", async (t) => {
  const page = await openConsole(t, browser, arbor);
  const ref = "routes/globex/route-250";
  await write(arbor, { patch: { ref, spec: { metadata: { generation: 1 } } } });
  await edit(page, ref);
  await change(page, "generation: 1", "generation: 2");
  await write(arbor, { patch: { ref, spec: { zone: "y" } } });
  await button(page, "Review changes").click();
  await button(page, "Merge into my text").click();
  await save(page);
  assert.deepEqual(JSON.parse(await stored(ref)), { host: "a", path: "/", zone: "y", metadata: { generation: 2 } });
});

test("a text outlasts leaving, a reload, a failed save and the resource itself", async (t) => {
  const page = await openConsole(t, browser, arbor, { loads: 2, expected: /502/ });
  const ref = "routes/globex/route-4";
  await edit(page, ref);
  await change(page, "host: a", "host: kept");
  await page.getByRole("link", { name: "Close" }).click();
  await page.getByText("Your unsaved text is kept").waitFor();
  await page.goBack();
  await page.getByText("Your unsaved text is back").waitFor();
  const asked = page.waitForEvent("dialog").then((dialog) => dialog.accept());
  await Promise.all([asked, page.reload()]);

  await button(page, "Review changes").click();
  await button(page, "Save").waitFor();
  await page.route("**/graphql", (request) => (request.request().postData()?.includes('"dryRun":false') ? request.fulfill({ status: 502 }) : request.fallback()));
  await button(page, "Save").click();
  await problem(page, "may have been made");
  assert.match(await textOf(page), /host: kept/);

  await write(arbor, { delete: { ref } });
  await page.getByRole("link", { name: "Close" }).click();
  await page.getByText("This resource is gone").waitFor();
  await page.goBack();
  await region(page, "Your unsaved text").getByText("host: kept").waitFor();
});

test("a violation among 3,000 keys is found, mended and saved", async (t) => {
  const page = await openConsole(t, browser, arbor);
  const keys = Object.fromEntries(Array.from({ length: 3000 }, (_, i) => [`a${i.toString(36)}`, i]));
  await write(arbor, create("Route", globex, "large", { spec: { ...keys, host: "a" } }));
  await edit(page, "routes/globex/large");
  await area(page).press("ControlOrMeta+End");
  await page.keyboard.press("Backspace");
  await page.keyboard.press("Backspace");
  await page.keyboard.type("5");
  await problem(page, "Line 3008 /spec/host");
  await page.keyboard.type("x");
  await until("the problem has gone", async () => (await page.getByRole("list", { name: "Problems" }).count()) === 0);
  await save(page);
  assert.deepEqual(JSON.parse(await stored("routes/globex/large")), { ...keys, host: "5x" });
});
