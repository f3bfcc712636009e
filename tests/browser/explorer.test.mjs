// The Explorer in a real browser. Needs `cargo build --bins --examples`, and Chromium on
// the PATH or named by CHROMIUM.

import assert from "node:assert/strict";
import { execSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { chromium } from "playwright-core";

const shell = (command) => execSync(command, { encoding: "utf8" }).trim();
const target = JSON.parse(shell("cargo metadata --no-deps --format-version 1")).target_directory;
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? shell("command -v chromium"),
  args: ["--disable-gpu", "--disable-quic"],
});
after(() => browser.close());

const TWO_COORDINATORS = "bully --crashes 1 --recoveries 1";
const built = (program) => join(target, "debug", program);

/** Serves `model`. `link` is the first that is printed. */
async function serve(context, program, model, port = "0") {
  const server = spawn(built(program), ["explore", ...model.split(" "), "--listen", port], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  context.after(() => server.kill());
  let printed = "";
  for await (const chunk of server.stdout) {
    printed += chunk;
    if (printed.includes("Exploring at")) break;
  }
  const [link] = printed.match(/http:\S+/);
  return { link, home: new URL("/", link), stop: () => server.kill() && once(server, "exit") };
}

/** Serves `model`, and opens the first link that is printed on a small laptop's screen. */
async function explore(context, program, model) {
  const server = await serve(context, program, model);
  const page = await browser.newPage({ viewport: { width: 1366, height: 590 } });
  context.after(() => page.close());
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  await page.goto(server.link);
  const sees = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
  const choose = (words) => page.locator("#choices a", { hasText: words }).first().click();
  return { ...server, page, errors, sees, choose };
}

test("a link shows two coordinators as a violation, and the run can be stepped through", async (context) => {
  const { page, errors, sees, choose } = await explore(context, "hustings", TWO_COORDINATORS);
  const coordinators = () => page.locator("#cluster .node", { hasText: "is coordinator" }).count();
  const seesViolation = async () => {
    await sees("#banner.violated", "Violates one-coordinator");
    await sees("#truths", "one-coordinator: violated here");
    await sees(".is-selected-state", "node 2 recovers");
    assert.equal(await coordinators(), 2);
  };
  const seesStepBefore = async () => {
    await sees("#truths", "one-coordinator: true here");
    await sees(".is-selected-state", "times out");
    assert.equal(await page.locator("#banner.violated").count(), 0);
    assert.equal(await coordinators(), 1);
  };

  await seesViolation();
  await sees("#verdicts tr:has(.violated)", "one-coordinator");
  assert.doesNotMatch(await page.innerText("body"), /Safety holds|Liveness holds|Run to completion/);

  await page.click("#back");
  await seesStepBefore();
  await page.click("#forward");
  await seesViolation();
  await page.keyboard.press("ArrowUp");
  await seesStepBefore();
  await page.keyboard.press("ArrowDown");
  await seesViolation();

  await page.click('#sequence .step[data-step="1"] text');
  await sees("#banner", "Step 1 of");
  await choose("node 2 recovers");
  await sees("#banner", "Step 2 of 2: node 2 recovers");
  assert.deepEqual(errors, []);
});

test("markup in a message, a state or a name is shown as text", async (context) => {
  const { page, errors, sees } = await explore(context, "examples/specimens", "startled --nodes 2");
  const markup = "<img src=x";
  for (const place of ["#banner", "#state", "#cluster text", "#sequence text", ".path-list"]) {
    await sees(place, markup);
  }
  await sees("#verdicts", "<b>calm</b>");
  await page.click("#back");
  await sees("#cluster .in-flight text", markup);
  await sees("#choices", markup);
  assert.equal(await page.locator("img").count(), 0);
  assert.equal(await page.evaluate(() => window.hacked), undefined);
  assert.deepEqual(errors, []);
});

test("a link that does not fit the model says so, and leads to the start", async (context) => {
  const { page, link, sees } = await explore(context, "hustings", TWO_COORDINATORS);
  await page.goto(link.replace("?run=", "/99?run="));
  await sees("#banner.error", "of this link does not exist");
  await page.click("#banner a");
  await sees("#banner", "Step 0 of 0");
});

test("an open tab shows the verdicts of the server that now has its port", async (context) => {
  const { page, home, stop, sees } = await explore(context, "hustings", "bully-halt --crashes 1 --recoveries 1");
  await sees("#verdicts tr:has(.holds)", "one-coordinator");
  await stop();
  await sees("#notice", "The server has stopped");

  const { link } = await serve(context, "hustings", TWO_COORDINATORS, home.port);
  await sees("#banner.error", "this link is for “bully-halt");
  await page.goto(link);
  await sees("#banner.violated", "Violates one-coordinator");
  await sees("#verdicts tr:has(.violated)", "one-coordinator");
  assert.equal(await page.locator("#verdicts tr:has(.holds)", { hasText: "one-coordinator" }).count(), 0);

  await page.click("#back");
  await sees("#banner", "Step 2 of 3");
  const choice = page.locator("#choices a").first();
  const label = await choice.innerText();
  await choice.click();
  await sees("#banner", `Step 3 of 3: ${label}`);
});

test("a choice that the last server offered is not taken on the next", async (context) => {
  const { page, home, stop, sees, choose } = await explore(context, "hustings", TWO_COORDINATORS);
  await page.route("**/.status", () => {});
  await page.waitForRequest("**/.status");
  await sees("#choices a", "receives");
  await stop();
  await serve(context, "hustings", TWO_COORDINATORS, home.port);
  await Promise.all([page.waitForEvent("load"), choose("receives")]);
  await sees("#banner", "Step 3 of 3");
});

test("a link for other flags or other code is refused, and the page shows its command", async (context) => {
  const { link } = await serve(context, "hustings", TWO_COORDINATORS);
  const { page, home, sees } = await explore(context, "hustings", `${TWO_COORDINATORS} --network unordered`);
  await sees("#command", `hustings explore ${TWO_COORDINATORS} --network unordered`);
  await sees("#banner", "Step 3 of 3");
  const own = page.url();

  await page.goto(Object.assign(new URL(link), { port: home.port }).href);
  await sees("#banner.error", `this link is for “${TWO_COORDINATORS} --start settled”`);
  assert.equal(await page.locator("#sequence svg, #choices a").count(), 0);
  await page.goto(own.replace(/run=\w+/, "run=00000000"));
  await sees("#banner.error", "the protocol has changed");
});

test("a key that is pressed while a long link loads moves both halves of the page", async (context) => {
  const { page, link, errors, sees } = await explore(context, "examples/specimens", "long --nodes 1");
  await page.goto("about:blank");
  const hold = async (pattern) => {
    let release;
    const held = new Promise((resolve) => (release = resolve));
    await page.route(pattern, (route) => held.then(() => route.continue()));
    return release;
  };
  const [releaseScript, release] = [await hold("**/hustings.js"), await hold("**/.view/**")];
  let requests = 0;
  page.on("request", () => requests++);
  await page.goto(link, { waitUntil: "commit" });
  await page.waitForFunction(() => window.app);
  await page.keyboard.press("ArrowUp");
  releaseScript();
  await page.waitForLoadState();
  assert.equal(page.url(), link);
  await page.keyboard.press("ArrowUp");
  await page.keyboard.press("ArrowUp");
  release();

  await sees("#banner", "Step 298 of 300");
  await sees("#choices a", "fires");
  assert.equal(await page.locator(".path-list li:nth-child(300) .is-selected-state").count(), 1);
  assert.ok(requests < 50, `${requests} requests`);
  const [panel, headings] = await Promise.all(["#sequence", ".headings"].map((it) => page.locator(it).boundingBox()));
  assert.ok(Math.abs(headings.y - panel.y) < 2, "the lane headings stay in view");
  assert.deepEqual(errors, []);
});

test("a run that is built by hand can be downloaded, and replays", async (context) => {
  const { page, home, errors, sees, choose } = await explore(context, "hustings", TWO_COORDINATORS);
  const download = async (label) => {
    const [file] = await Promise.all([page.waitForEvent("download"), page.click(`#controls a:text-is("${label}")`)]);
    return file.path();
  };
  const replay = async () => spawnSync(built("hustings"), ["replay", await download("JSON")], { encoding: "utf8" });

  await page.goto(home.href);
  await choose("node 2 crashes");
  await sees("#banner", "Step 1 of 1");
  assert.match((await replay()).stdout, /node 2 crashes[^]*no violation: every step can be taken/);

  await page.click("#violate");
  await sees("#banner.violated", "Step 3 of 3");
  const { status, stdout } = await replay();
  assert.match(stdout, /still violated: one-coordinator, at step 3 of 3/);
  assert.equal(status, 1);
  assert.match(readFileSync(await download("SVG"), "utf8"), /^<svg[^]*This run violates one-coordinator/);
  assert.match(readFileSync(await download("Markdown"), "utf8"), /^### bully violates one-coordinator/);
  assert.deepEqual(errors, []);
});

test("a saved run opens on its last step", async (context) => {
  const { page, home, sees } = await explore(context, "hustings", "../explore/format-1.json");
  await page.goto(home.href);
  await sees("#banner.violated", "Step 9 of 9");
});

test("thousands of choices are grouped, and can be filtered", async (context) => {
  const { page, home, sees, choose } = await explore(context, "hustings", "bully --nodes 14 --partitions 1 --time-limit 0.1");
  await page.goto(home.href);
  await sees("#choices summary", "The network: partitions (8191)");
  assert.equal(await page.locator("#choices a:visible").count(), 0);
  await page.locator("#filter").pressSequentially("link from 13 to 12");
  assert.equal(await page.locator("#choices a").count(), 1);
  await choose("is cut");
  await sees("#banner", "Step 1 of 1: the link from 13 to 12 is cut");
});

test("the controls stay in view, the banner is whole, and the focus survives a step", async (context) => {
  const { page, sees } = await explore(context, "examples/specimens", "long-state");
  await sees("#changes", "state.is_leader: false → true");
  await sees("#choices a", "receives");
  for (const control of ["#back", "#settle", "#filter", "#choices a", "#sequence"]) {
    const { y, height } = await page.locator(control).first().boundingBox();
    assert.ok(y >= 0 && y + height <= 590, control);
  }
  assert.ok(await page.$eval("#banner", (banner) => banner.scrollHeight <= banner.clientHeight));

  await page.focus("#back");
  for (const step of [5, 4]) {
    await page.keyboard.press("Enter");
    await sees("#banner", `Step ${step} of 6`);
  }
  await page.focus("#choices a");
  for (const step of [5, 6]) {
    await page.keyboard.press("Enter");
    await sees("#banner", `Step ${step} of ${step}`);
    await sees("#choices a:focus", "node");
  }
});
