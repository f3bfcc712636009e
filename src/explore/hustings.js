// Runs after the stock Explorer's script, which keeps the path and fetches the next actions. This
// follows the address for it, and replaces its status and state panels.
"use strict";

(() => {
  /** A group of more choices starts closed, and no group lists more than the second number. */
  const [MOST_OPEN, MOST_LISTED] = [12, 200];

  /** Strings among `children` become text, never markup. */
  function element(tag, properties, ...children) {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...children);
    return node;
  }

  /** The server has escaped every label. */
  function picture(svg) {
    return new DOMParser().parseFromString(svg, "image/svg+xml").documentElement;
  }

  // The address

  function address() {
    const [route, query] = location.hash.split("?");
    const params = new URLSearchParams(query);
    const path = route.match(/^#\/steps(.*?)\/?$/)?.[1];
    const steps = (path ?? "").split("/").length - 2;
    const offset = Math.max(0, Math.min(parseInt(params.get("offset")) || 0, steps));
    return { path, steps, offset, run: params.get("run") };
  }

  const tail = ({ path, run, offset }) => `${path}?${run ? `run=${run}&` : ""}offset=${offset}`;

  /** Goes by the address alone, so that it works while a run is still loading. */
  function select(stepAfter) {
    const here = address();
    const step = stepAfter(here.steps - here.offset);
    if (step >= 0 && step <= here.steps) location.hash = `#/steps${tail({ ...here, offset: here.steps - step })}`;
  }
  const back = () => select((step) => step - 1);
  const forward = () => select((step) => step + 1);

  // The server

  let serverStarted, lastShown;

  async function load(path) {
    const response = await fetch(path).catch(() => {
      throw new Error("the server has stopped");
    });
    serverStarted ??= response.headers.get("Server-Started");
    if (serverStarted !== response.headers.get("Server-Started")) {
      // All on the page is the last server's, even a link that has just been clicked.
      if (lastShown && !address().run) history.replaceState(null, "", lastShown);
      location.reload();
      await new Promise(() => {});
    }
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  }

  async function watchServer() {
    await load("/.status").catch((error) => notify(error.message));
    setTimeout(watchServer, 1000);
  }

  async function goOn(how) {
    const { hash } = location;
    notify("searching");
    const { link, note } = await load(`/.${how}${tail(address())}`).catch((error) => ({ note: error.message }));
    if (location.hash !== hash) return;
    notify(note);
    if (link) location.hash = link;
  }

  // The panels

  const verdicts = element("section", { id: "verdicts" });
  const filter = element("input", { id: "filter", type: "search", placeholder: "Filter", ariaLabel: "Filter the choices" });
  const choices = element("div", { id: "choices" });
  const banner = element("div", { id: "banner", role: "status" });
  const cluster = element("div", { id: "cluster" });
  const state = element("div", { id: "state" });
  const sequence = element("div", { id: "sequence" });
  const notice = element("span", { id: "notice", role: "status" });
  const notify = (words) => notice.replaceChildren(words ? `${words[0].toUpperCase()}${words.slice(1)}.` : "");

  // These are made once, and never disabled, so that they keep the focus.
  const button = (id, label, onclick) => element("button", { id, onclick }, label);
  const [backButton, forwardButton] = [button("back", "Back", back), button("forward", "Forward", forward)];
  const downloads = Object.entries({ json: "JSON", svg: "SVG", md: "Markdown" }).map(([extension, label]) =>
    element("a", { download: `run.${extension}` }, label),
  );
  const controls = element(
    "div",
    { id: "controls" },
    backButton,
    forwardButton,
    button("violate", "Find a violation", () => goOn("violate")),
    button("settle", "Run until settled", () => goOn("settle")),
    "Download the run:",
    ...downloads,
    notice,
  );

  const pathList = document.querySelector(".path-list");
  const pathHeading = pathList.previousElementSibling;
  while (pathHeading.previousSibling) ko.removeNode(pathHeading.previousSibling);
  pathHeading.before(verdicts);
  // The list opens with a placeholder and the start. This gives each step its number in the trace.
  pathList.start = -1;
  const stockChoices = pathList.parentElement.lastElementChild;
  stockChoices.after(filter, choices);
  ko.removeNode(stockChoices);

  const main = document.querySelector(".main-flex-right");
  while (main.firstChild) ko.removeNode(main.firstChild);
  main.append(controls, banner, cluster, state, sequence);

  function showOverview({ model, command, verdict, summary, entries, assumptions }) {
    document.title = `${model} - ${document.title}`;
    const row = ({ status, name, verdict, meaning, link, note }) =>
      element(
        "tr",
        { title: meaning ?? "" },
        element("td", {}, element("span", { className: `badge ${verdict ?? ""}` }, status)),
        element(
          "td",
          {},
          link ? element("a", { href: link }, name) : name,
          note ? element("small", {}, ` (${note})`) : "",
        ),
      );
    const folded = (heading, content) => element("details", {}, element("summary", {}, heading), content);
    const meanings = entries.flatMap(({ name, meaning }) =>
      meaning ? [element("dt", {}, element("b", {}, name)), element("dd", {}, meaning)] : [],
    );
    verdicts.replaceChildren(
      element("h2", {}, model),
      element("code", { id: "command" }, ...command.split(/(?<= )(?=--)/).map((flag) => element("span", {}, flag))),
      element("p", { className: `summary ${verdict}` }, summary),
      element("table", {}, ...entries.map(row)),
      folded("What these mean", element("dl", {}, ...meanings)),
      folded("Assumptions", element("ul", {}, ...assumptions.map((sentence) => element("li", {}, sentence)))),
    );
  }

  function showView(view, here) {
    backButton.ariaDisabled = view.step === 0;
    forwardButton.ariaDisabled = view.step === here.steps;
    for (const link of downloads) link.href = `/.download${tail(here)}&as=${link.download}`;

    const isViolating = view.violated.length > 0;
    const promise = view.meaning ? `The property: ${view.meaning} ` : "";
    banner.className = isViolating ? "violated" : "";
    banner.replaceChildren(
      element("p", {}, element("b", {}, `Step ${view.step} of ${here.steps}: `), view.sentence),
      isViolating
        ? element("p", {}, element("b", {}, `Violates ${view.violated.join(", ")}. `), promise, view.conclusion)
        : "",
    );

    const truth = ({ name, words, is_violated }) =>
      element("li", { className: is_violated ? "violated" : "" }, `${name}: `, element("b", {}, words));
    state.replaceChildren(
      element("h2", {}, "Changed by This Step"),
      element("pre", { id: "changes" }, view.changes.join("\n") || "No node's state"),
      element("h2", {}, "Current State"),
      element("ul", { id: "truths" }, ...view.truths.map(truth)),
      element("pre", {}, view.details.join("\n")),
    );

    cluster.replaceChildren(picture(view.cluster));
    const diagram = picture(view.sequence);
    // It shrinks a little to fit, and beyond that scrolls.
    diagram.style.minWidth = `${0.75 * diagram.getAttribute("width")}px`;
    sequence.replaceChildren(diagram);
    if (view.step === here.steps) sequence.scrollTop = sequence.scrollHeight;
    sequence.querySelector(`[data-step="${view.step}"]`).scrollIntoView({ block: "nearest" });
    keepHeadingsInView();
  }

  function keepHeadingsInView() {
    const headings = sequence.querySelector(".headings");
    if (!headings) return;
    const scrolled = sequence.scrollTop / headings.ownerSVGElement.getScreenCTM().d;
    headings.setAttribute("transform", `translate(0 ${Math.max(0, scrolled - headings.getBBox().y)})`);
  }

  /** Gives the stock page the whole path at once. It would fetch each step. */
  function showPath(view, { path }) {
    if (app.farthestStep().path !== path) {
      const [steps, choices] = [[Step.PRE_INIT], path.split("/").slice(1)];
      view.path.forEach((waypoint, index) =>
        steps.push(new Step({ ...waypoint, actionIndex: choices[index], properties: [], prevStep: steps.at(-1) })),
      );
      // The stock page asks for this list again for each of its steps.
      steps.at(-1).pathSteps = () => steps;
      app.farthestStep(steps.at(-1));
    }
    app.selectedStep(app.farthestStep().pathSteps()[view.step + 1]);
    pathList.querySelector(".is-selected-state").scrollIntoView({ block: "nearest" });
  }

  let offered = [];

  function showChoices() {
    const wanted = filter.value.trim().toLowerCase();
    const matching = offered.filter(({ outcome, action }) => `${outcome} ${action}`.toLowerCase().includes(wanted));
    const headings = [...new Set(matching.map((step) => step.outcome))];
    const item = (step) => {
      const className = app.isSameStateAsSelected(step) ? "is-same-state" : "";
      return element("li", {}, element("a", { href: `#/steps${step.path}`, className }, step.action));
    };
    const group = (heading) => {
      const steps = matching.filter((step) => step.outcome === heading);
      const rest = steps.length - MOST_LISTED;
      return element(
        "details",
        { open: wanted !== "" || steps.length <= MOST_OPEN },
        element("summary", {}, `${heading} (${steps.length})`),
        element("ul", {}, ...steps.slice(0, MOST_LISTED).map(item)),
        rest > 0 ? `and ${rest} more, which the filter can find` : "",
      );
    };
    choices.replaceChildren(...headings.sort(new Intl.Collator("en", { numeric: true }).compare).map(group));
    if (headings.length === 0) choices.append(offered.length > 0 ? "None fits the filter." : "There are none.");
  }

  function showError(error) {
    banner.className = "error";
    const start = element("a", { href: "/#/steps/0" }, "Go to the start.");
    banner.replaceChildren(element("p", {}, `Cannot show this step: ${error.message}. `, start));
    for (const panel of [cluster, state, sequence, choices]) panel.replaceChildren();
    for (const link of downloads) link.removeAttribute("href");
    offered = [];
    app.selectedStep(Step.PRE_INIT);
    app.farthestStep(Step.PRE_INIT);
  }

  // Following the address

  const overview = load("/.overview");
  let [latest, wasChoosing] = [0, false];

  async function follow() {
    const turn = ++latest;
    try {
      const { query, opening } = await overview;
      const [linked, served] = [location.search, query].map((it) => new URLSearchParams(it).get("model"));
      if (linked !== null && linked !== served) {
        throw new Error(`this link is for “${linked}”, but the server is exploring “${served}”`);
      }
      if (location.hash === "" || address().path === "") history.replaceState(null, "", opening ?? "#/steps/0");
      const here = address();
      if (!here.path) throw new Error("a link starts with #/steps/0");
      const view = await load(`/.view${tail(here)}`);
      // The address can change before its event comes.
      if (turn !== latest || tail(here) !== tail(address())) return;
      here.run = view.checksum;
      lastShown = `${query}#/steps${tail(here)}`;
      history.replaceState(null, "", lastShown);
      notify();
      showView(view, here);
      showPath(view, here);

      wasChoosing ||= choices.contains(document.activeElement);
      offered = [];
      choices.replaceChildren();
      const steps = await app.selectedStep().fetchNextSteps();
      if (turn !== latest) return;
      if (!steps) throw new Error("its choices could not be loaded");
      offered = steps;
      showChoices();
      if (wasChoosing) (choices.querySelector("[open] a") ?? filter).focus();
      wasChoosing = false;
    } catch (error) {
      if (turn === latest) showError(error);
    }
  }

  document.onkeydown = ({ key, target, altKey, ctrlKey, metaKey }) => {
    const move = { ArrowUp: back, k: back, ArrowDown: forward, j: forward }[key];
    if (!move || target === filter || altKey || ctrlKey || metaKey) return true;
    move();
    return false;
  };
  filter.oninput = showChoices;
  sequence.onscroll = keepHeadingsInView;
  sequence.onclick = ({ target }) => {
    const step = target.closest("[data-step]")?.dataset.step;
    if (step) select(() => Number(step));
  };
  window.onhashchange = follow;
  overview.then(showOverview, showError);
  follow();
  watchServer();
})();
