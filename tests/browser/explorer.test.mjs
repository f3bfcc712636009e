// The Explorer in a real browser. Needs `cargo build --bins --examples`, and Chromium on
// the PATH or named by CHROMIUM.

import assert from "node:assert/strict";
import { execSync, spawn } from "node:child_process";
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

/** Serves `model`, and opens the first link that is printed. */
async function explore(context, program, model) {
  const server = spawn(join(target, "debug", program), ["explore", ...model.split(" "), "--listen", "0"], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  context.after(() => server.kill());
  let printed = "";
  for await (const chunk of server.stdout) {
    printed += chunk;
    if (printed.includes("Exploring at")) break;
  }
  const [link] = printed.match(/http:\S+/);
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  await page.goto(link);
  const sees = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
  return { page, link, errors, sees };
}

test("a link shows two coordinators as a violation, and the run can be stepped through", async (context) => {
  const { page, errors, sees } = await explore(context, "hustings", "bully --crashes 1 --recoveries 1");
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
  await page.click('.main-flex-left > ul a:has-text("node 2 recovers")');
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
  await sees(".main-flex-left > ul", markup);
  assert.equal(await page.locator("img").count(), 0);
  assert.equal(await page.evaluate(() => window.hacked), undefined);
  assert.deepEqual(errors, []);
});

test("a link that does not fit the model says so, and leads to the start", async (context) => {
  const { page, link, sees } = await explore(context, "hustings", "bully --crashes 1 --recoveries 1");
  await page.goto(`${link}/99`);
  await sees("#banner.error", "of this link does not exist");
  await page.click("#banner a");
  await sees("#banner", "Step 0 of 0");
});
