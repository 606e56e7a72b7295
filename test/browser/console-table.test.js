import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { setTimeout as delay } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { button, openConsole, organization, region, visit, write } from "./console.js";
import { launchBrowser, startArbor, until } from "./harness.js";

/** @import { Page } from "playwright-core" */

/** @type {import("./harness.js").Arbor} */
let arbor;
/** @type {import("playwright-core").Browser} */
let browser;

/** @type {(kind: string, spec: object) => object} */
function definition(kind, spec) {
  const plural = `${kind.toLowerCase()}s`;
  return { apiVersion: "rise.dev/v1alpha1", kind: "ResourceDefinition", name: `${plural}.example.dev`, spec: { group: "example.dev", kind, plural, ...spec } };
}

/** @type {(kind: string, name: string, more: object) => object} */
const example = (kind, name, more) => ({ create: { apiVersion: "example.dev/v1", kind, name, ...more } });

/** @type {(from: number, length: number, step?: number) => string[]} */
const jobs = (from, length, step = 1) => Array.from({ length }, (_, i) => `job-${String(from + i * step).padStart(4, "0")}`);

/** @type {(ref: string) => object} */
const fail = (ref) => ({ updateStatus: { ref, status: { conditions: [{ type: "Stalled", status: "True", reason: "NoRoom", message: "<b>the disk is full</b>" }] } } });

// Of 2,000 jobs, globex has the first 1,200. Every hundredth has failed.
before(async () => {
  [arbor, browser] = await Promise.all([startArbor(), launchBrowser()]);
  const columns = [{ name: "Size", pointer: "/spec/size" }, { name: "Release", pointer: "/spec/release" }, { name: "Note", pointer: "/spec/note" }];
  const parent = { apiVersion: "rise.dev/v1alpha1", kind: "Organization" };
  await write(arbor, { create: definition("Job", { parent, indexes: ["/spec/size"], versions: [{ name: "v1", served: true, storage: true, columns }] }) });
  /** @param {number} i */
  const owner = (i) => (i < 1200 ? "globex" : "hooli");
  const all = jobs(0, 2000).map((name, i) =>
    example("Job", name, { parent: `organizations/${owner(i)}`, labels: { env: i % 2 ? "prod" : "test" }, spec: { size: i, release: `1.${i % 40}` } }));
  await write(arbor, ...all.slice(0, 1000));
  await write(arbor, ...all.slice(1000));
  await write(arbor, ...jobs(0, 20, 100).map((name, i) => fail(`jobs/${owner(i * 100)}/${name}`)));
});
after(() => Promise.all([browser?.close(), arbor?.stop()]));

/** @type {(page: Page, names: string[]) => Promise<void>} */
const tableShows = (page, names) =>
  until(`the table shows ${names}`, async () => isDeepStrictEqual(await page.getByRole("rowheader").getByRole("link").allTextContents(), names));

/** @type {(page: Page, text: string) => Promise<void>} */
const says = (page, text) => page.getByRole("main").getByText(text, { exact: true }).first().waitFor();

/** @type {(page: Page, name: string) => import("playwright-core").Locator} */
const link = (page, name) => page.getByRole("main").getByRole("link", { name, exact: true });

/** @type {(page: Page, column: string, test: string, value?: string) => Promise<void>} */
async function compare(page, column, test, value) {
  await page.getByLabel("Column", { exact: true }).selectOption({ label: column });
  await page.getByLabel("Test", { exact: true }).selectOption({ label: test });
  if (value) await page.getByLabel("Value", { exact: true }).fill(value);
  await button(page, "Add filter").click();
}

/** @type {(...grants: object[]) => Promise<{url: string, token: string, id: string}>} */
async function user(...grants) {
  const { createToken } = await arbor.graphql(`mutation ($grants: [GrantInput!]) { createToken(input: { subject: "tenant", grants: $grants }) { secret token { id } } }`, { grants });
  return { url: arbor.url, token: createToken.secret, id: createToken.token.id };
}

/** @type {(page: Page, operation: string) => Promise<() => void>} Holds requests back until the function that it returns is called. */
async function hold(page, operation) {
  let release = () => {};
  const released = new Promise((resolve) => (release = () => resolve(null)));
  await page.route("**/graphql", async (route) => {
    if (route.request().postData()?.includes(`query ${operation}(`)) await released;
    await route.fallback();
  });
  return release;
}

test("a table filters, sorts and pages, and its address keeps all that", async (t) => {
  const page = await openConsole(t, browser, arbor, { loads: 2 });
  await page.getByRole("navigation").getByRole("link", { name: "Kinds" }).click();
  await link(page, "Job").click();
  await tableShows(page, jobs(0, 50));
  assert.deepEqual(await page.getByRole("columnheader").allTextContents(), ["Name", "Parent", "Health", "Size", "Release", "Note", "Created"]);
  await says(page, "2,000 resources");
  assert.equal(await link(page, "New").getAttribute("href"), "#/new/jobs");

  await button(page, "Next").click();
  await tableShows(page, jobs(50, 50));
  await page.getByLabel("Filter by labels").fill("env=prod");
  await tableShows(page, jobs(1, 50, 2));
  await page.getByLabel("Filter by name").fill("JOB-1");
  await tableShows(page, jobs(1001, 50, 2));
  await compare(page, "Size", "<", "1500");
  await button(page, "Size").press("Enter");
  await page.keyboard.press("Enter");
  await tableShows(page, jobs(1499, 50, -2));
  await button(page, "Next").click();
  await tableShows(page, jobs(1399, 50, -2));

  await page.reload();
  await link(page, "job-1399").click();
  await page.getByRole("heading", { name: "job-1399" }).waitFor();
  await page.goBack();
  await tableShows(page, jobs(1399, 50, -2));
  await says(page, "250 resources");
  assert.equal(await page.getByLabel("Filter by name").inputValue(), "JOB-1");
  assert.equal(await page.getByRole("columnheader", { name: "Size" }).getAttribute("aria-sort"), "descending");
  await button(page, "Previous").click();
  await tableShows(page, jobs(1499, 50, -2));
  await button(page, "Remove Size < 1500").click();
  await tableShows(page, jobs(1999, 50, -2));
  await button(page, "Reset").click();
  await button(page, "Failed").click();
  await tableShows(page, jobs(0, 20, 100));
});

test("every column sorts both ways", async (t) => {
  const page = await openConsole(t, browser, arbor);
  for (const [sort, first] of [
    ["-/metadata/name", "job-1999"], ["/metadata/name", "job-0000"], ["-/metadata/parent", "job-1200"], ["/health", "job-0000"], ["-/health", "job-0001"],
    ["-/spec/release", "job-0009"], ["-/metadata/createdAt", "job-1"], ["/metadata/createdAt", "job-0"],
  ]) {
    await visit(page, `kinds/jobs?sort=${sort}`);
    await page.locator("[aria-busy=false] tbody tr:first-child").getByText(first).waitFor();
  }
});

test("comparisons tell text from numbers, and keep every digit", async (t) => {
  await arbor.graphql(`mutation { patchResource(input: { ref: "jobs/hooli/job-1999", spec: { note: 9007199254740993 } }) { outcome } }`);
  await write(arbor, { patch: { ref: "jobs/hooli/job-1998", spec: { note: 9007199254740992 } } }, { patch: { ref: "jobs/hooli/job-1997", spec: { note: "<i>a & b?</i>".repeat(9000) } } });
  const page = await openConsole(t, browser, arbor);
  await visit(page, "kinds/jobs");
  for (const [column, test, value, total] of [
    ["Release", "=", "1.30", "50 resources"], ["Release", "≠", "1.30", "1,950 resources"], ["Release", "≥", "1.8", "100 resources"],
    ["Size", "≤", "9", "10 resources"], ["Size", "=", '"9"', "0 resources"], ["Note", "contains", "a & b?", "1 resource"], ["Note", "is set", "", "3 resources"],
    ["Note", "is not set", "", "1,997 resources"], ["Name", "starts with", "job-19", "100 resources"], ["Created", "<", "2000-01-01", "0 resources"],
  ]) {
    await tableShows(page, jobs(0, 50));
    await compare(page, column, test, value);
    await says(page, total);
    await button(page, "Reset").click();
  }
  await compare(page, "Note", "=", "9007199254740993");
  await tableShows(page, ["job-1999"]);
  await page.getByRole("cell", { name: "9007199254740993" }).waitFor();
  await visit(page, "kinds/jobs?name=1997");
  assert.ok((await page.getByRole("cell", { name: "<i>a & b?</i>" }).innerText()).length < 200);
});

test("bad input gets a message, and a way back", async (t) => {
  const page = await openConsole(t, browser, arbor);
  await visit(page, "kinds/jobs");
  await page.getByLabel("Filter by labels").fill("env: prod");
  await page.getByRole("alert").getByText("Write labels as env=prod").waitFor();
  await tableShows(page, []);
  for (const query of ["after=nonsense", "sort=nonsense", "where=/nonsense eq 1"]) {
    await button(page, "Reset").click();
    await tableShows(page, jobs(0, 50));
    await visit(page, `kinds/jobs?${query}`);
    await page.getByRole("alert").waitFor();
  }
  await visit(page, "kinds/jobs?name=absent&health=nonsense&where=nonsense");
  await says(page, "Nothing matches.");
  await visit(page, "kinds/nonsense");
  await page.getByText("No kind has the name nonsense").waitFor();
});

test("rows do not wait for the count, and the pager stays while a page loads", async (t) => {
  const page = await openConsole(t, browser, arbor);
  const releaseTotal = await hold(page, "Total");
  await visit(page, "kinds/jobs");
  await tableShows(page, jobs(0, 50));
  await says(page, "Counting…");
  releaseTotal();
  await says(page, "2,000 resources");

  const releaseRows = await hold(page, "Rows");
  await button(page, "Next").press("Enter");
  await page.locator("table[aria-busy=true]").waitFor();
  await page.keyboard.press("Enter");
  releaseRows();
  await tableShows(page, jobs(50, 50));
  await page.keyboard.press("Enter");
  await tableShows(page, jobs(100, 50));
  assert.equal(page.url().match(/after=/g)?.length, 2);
});

test("a table follows a busy kind with few requests, and other kinds cost it none", async (t) => {
  const page = await openConsole(t, browser, arbor);
  await visit(page, "kinds/jobs");
  await says(page, "2,000 resources");
  let reads = 0;
  page.on("request", (request) => (reads += Number(/query (Rows|Total)\(/.test(request.postData() ?? ""))));
  await write(arbor, organization("bystander"));
  await page.getByRole("treeitem", { name: "bystander" }).waitFor();
  assert.equal(reads, 0);

  const started = performance.now();
  for (let i = 1; i <= 200; i++) {
    await write(arbor, { patch: { ref: "jobs/globex/job-0001", spec: { release: `busy-${i}` } } });
    await delay(10);
  }
  await says(page, "busy-200");
  const seconds = Math.ceil((performance.now() - started) / 1000);
  t.diagnostic(`${reads} requests for 200 events in ${seconds} s`);
  assert.ok(reads <= 2 * (seconds + 1), "the rows and the count are each read at most once a second");
});

test("columns follow the definition, and show older versions converted", async (t) => {
  const v1 = { name: "v1", served: true, storage: true, columns: [{ name: "Size", pointer: "/spec/size" }] };
  await write(arbor, { create: definition("Disk", { versions: [v1] }) });
  await write(arbor, example("Disk", "old", { spec: { size: 77 } }));
  const page = await openConsole(t, browser, arbor);
  await visit(page, "kinds/disks");
  await tableShows(page, ["old"]);
  const conversion = { moves: [{ from: "/size", to: "/capacity" }] };
  const v2 = { name: "v2", served: true, storage: true, conversion, columns: [{ name: "Capacity", pointer: "/spec/capacity" }] };
  await write(arbor, { apply: definition("Disk", { versions: [{ ...v1, storage: false }, v2] }) });
  await button(page, "Capacity").waitFor();
  await page.getByRole("cell", { name: "77", exact: true }).waitFor();
});

test("the home page counts by health, and leads to what has failed", async (t) => {
  const page = await openConsole(t, browser, arbor);
  await region(page, "What has failed").getByText("NoRoom: <b>the disk is full</b>").first().waitFor();
  await link(page, "See all that have failed").waitFor();
  await link(page, "Failed 21").click();
  await tableShows(page, ["Database", "Job"]);
  await link(page, "20 failed jobs").click();
  await tableShows(page, jobs(0, 20, 100));
});

test("a user sees their own part, and New where they may create", async (t) => {
  const grants = [
    { access: "read", under: "organizations/globex" }, { access: "write", under: "clusters/globex/eu-west" },
    { access: "edit", under: "organizations/globex", kinds: ["jobs"] },
  ];
  const page = await openConsole(t, browser, await user(...grants));
  await link(page, "Failed 12").click();
  await tableShows(page, ["Job"]);
  await link(page, "Job").click();
  await says(page, "1,200 resources");
  for (const [plural, ...links] of [["jobs", "#/new/jobs?parent=organizations%2Fglobex"], ["volumes", "#/new/volumes"], ["routes"], ["clusters"], ["organizations"]]) {
    await visit(page, `kinds/${plural}`);
    await page.getByRole("heading", { name: plural }).waitFor();
    assert.deepEqual(await link(page, "New").evaluateAll((all) => all.map((a) => a.getAttribute("href"))), links, plural);
  }
});

test("revoking the token of an idle page signs it out", async (t) => {
  const tenant = await user({ access: "read" });
  const page = await openConsole(t, browser, tenant, { expected: /status of 401/ });
  await arbor.graphql(`mutation ($id: ID!) { revokeToken(id: $id) { id } }`, { id: tenant.id });
  await page.getByText("The server refused the token").waitFor();
});

test("nine visible tabs all read and follow changes", async (t) => {
  const tabs = [await openConsole(t, browser, arbor)];
  while (tabs.length < 9) tabs.push(await tabs[0].context().newPage());
  for (const tab of tabs) {
    await tab.goto(`${arbor.url}/#/kinds/jobs?name=0002`);
    await tab.getByText("Live", { exact: true }).waitFor();
  }
  await write(arbor, { patch: { ref: "jobs/globex/job-0002", spec: { release: "everywhere" } } });
  for (const tab of tabs) {
    assert.equal(await tab.evaluate(() => document.visibilityState), "visible");
    await says(tab, "everywhere");
  }
});
