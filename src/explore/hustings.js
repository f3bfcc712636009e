// Runs after the stock Explorer's script, which keeps the path, the next actions and the keys. This
// replaces its status and state panels. Both scripts take the selected step from the address alone.
"use strict";

(() => {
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

  async function load(path) {
    const response = await fetch(path).catch(() => {
      throw new Error("the server has stopped");
    });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  }

  const verdicts = element("section", { id: "verdicts" });
  const banner = element("div", { id: "banner", role: "status" });
  const cluster = element("div", { id: "cluster" });
  const state = element("div", { id: "state" });
  const sequence = element("div", { id: "sequence" });

  const pathList = document.querySelector(".path-list");
  const pathHeading = pathList.previousElementSibling;
  while (pathHeading.previousSibling) ko.removeNode(pathHeading.previousSibling);
  pathHeading.before(verdicts);
  // The list opens with a placeholder and the start. This gives each step its number in the trace.
  pathList.start = -1;

  const main = document.querySelector(".main-flex-right");
  while (main.firstChild) ko.removeNode(main.firstChild);
  main.append(banner, cluster, state, sequence);

  function showOverview({ model, verdict, summary, entries, assumptions }) {
    document.title = `${model} - ${document.title}`;
    const row = ({ status, name, verdict, link, note }) =>
      element(
        "tr",
        {},
        element("td", {}, element("span", { className: `badge ${verdict ?? ""}` }, status)),
        element(
          "td",
          {},
          link ? element("a", { href: link, title: "Show the run" }, name) : name,
          note ? element("small", {}, ` (${note})`) : "",
        ),
      );
    verdicts.replaceChildren(
      element("h2", {}, model),
      element("p", { className: `summary ${verdict}` }, summary),
      element("table", {}, ...entries.map(row)),
      element(
        "details",
        {},
        element("summary", {}, "Assumptions"),
        element("ul", {}, ...assumptions.map((sentence) => element("li", {}, sentence))),
      ),
    );
  }

  function showView(view, path) {
    const linkTo = (step) => `#/steps${path}?offset=${view.steps - step}`;
    const button = (id, label, step) =>
      element("button", {
        id,
        textContent: label,
        disabled: step < 0 || step > view.steps,
        onclick: () => (location.hash = linkTo(step)),
      });
    const isViolating = view.violated.length > 0;
    banner.className = isViolating ? "violated" : "";
    banner.replaceChildren(
      button("back", "Back", view.step - 1),
      button("forward", "Forward", view.step + 1),
      element(
        "div",
        {},
        element("p", {}, element("b", {}, `Step ${view.step} of ${view.steps}: `), view.sentence),
        isViolating
          ? element("p", {}, element("b", {}, `Violates ${view.violated.join(", ")}. `), view.conclusion)
          : "",
      ),
    );

    const truth = ({ name, words, is_violated }) =>
      element("li", { className: is_violated ? "violated" : "" }, `${name}: `, element("b", {}, words));
    state.replaceChildren(
      element("h2", {}, "Current State"),
      element("ul", { id: "truths" }, ...view.truths.map(truth)),
      element("pre", {}, view.details.join("\n")),
    );

    cluster.replaceChildren(picture(view.cluster));
    const diagram = picture(view.sequence);
    // It shrinks a little to fit, and beyond that scrolls.
    diagram.style.minWidth = `${0.75 * diagram.getAttribute("width")}px`;
    sequence.replaceChildren(diagram);
    sequence.onclick = ({ target }) => {
      const step = target.closest("[data-step]")?.dataset.step;
      if (step) location.hash = linkTo(Number(step));
    };
    if (view.step === view.steps) sequence.scrollTop = sequence.scrollHeight;
    sequence.querySelector(`[data-step="${view.step}"]`).scrollIntoView({ block: "nearest" });
  }

  function showError(error) {
    banner.className = "error";
    banner.replaceChildren(
      element("p", {}, `Cannot show this step: ${error.message}. `, element("a", { href: "/" }, "Go to the start.")),
    );
    for (const panel of [cluster, state, sequence]) panel.replaceChildren();
  }

  async function follow() {
    const { hash } = location;
    const [, path, offset = 0] = hash.match(/^#\/steps([^?]*?)\/?(?:\?offset=(\d+))?$/) ?? [];
    if (hash === "" || path === "") return location.replace("#/steps/0");
    try {
      if (!path) throw new Error("a link starts with #/steps/0");
      const view = await load(`/.view${path}?offset=${offset}`);
      if (location.hash !== hash) return;
      if (offset > view.steps) return location.replace(`#/steps${path}?offset=${view.steps}`);
      showView(view, path);
    } catch (error) {
      if (location.hash === hash) showError(error);
    }
  }

  // The stock page lists the whole path again for each of its steps. "spectate" comes before that.
  const listPathOnce = (farthest) => {
    const steps = farthest.pathSteps();
    farthest.pathSteps = () => steps;
  };
  app.farthestStep.subscribe(listPathOnce, null, "spectate");

  const revealSelected = () =>
    pathList.querySelector(".is-selected-state")?.scrollIntoView({ block: "nearest" });
  app.selectedStep.subscribe(() => requestAnimationFrame(revealSelected));
  addEventListener("hashchange", follow);
  load("/.overview").then(showOverview, showError);
  follow();
})();
