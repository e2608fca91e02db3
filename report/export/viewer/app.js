// Joins the parts of the page.
"use strict";

/** @param {Recording} recording */
function describeRecording({start, duration: seconds, host, kernel, cpu}) {
  const when = new Date(start).toLocaleString(undefined, {dateStyle: "medium", timeStyle: "short"});
  return [when, duration(seconds), host, kernel && `Linux ${kernel}`, cpu].filter(Boolean);
}

/** @param {ProfileData} data */
function showHeading({title, recordings}) {
  const [recording, old] = recordings;
  /** @type {[string, Recording][]} */
  const sides = old ? [["Before: ", old], ["After: ", recording]] : [["", recording]];
  document.title = `${title} – sonde`;
  byId("title").textContent = byId("title").title = title;
  byId("facts").textContent =
    sides.map(([label, side]) => label + describeRecording(side).join(" · ")).join("\n");
  byId("caveats").append(
    ...sides.flatMap(([label, side]) => side.caveats.map(text => element("li", "", label + text))));
}

function bindSplitter() {
  const panels = byId("panels");
  const resize = (/** @type {number} */ height) => {
    panels.style.height = `${clamp(height, 36, innerHeight - 320)}px`;
  };
  onDrag(byId("splitter"), (_, now) => resize(innerHeight - now.clientY - 3));
  onKeys(byId("splitter"), {
    ArrowUp: () => resize(panels.offsetHeight + 40),
    ArrowDown: () => resize(panels.offsetHeight - 40),
  });
}

class App {
  /** @param {ProfileData} data */
  constructor(data) {
    const refilter = whenAffordable(() => this.refilter());
    const choose = (/** @type {number} */ func) => this.choose(func);
    this.tree = new CallTree(data);
    this.searchBox = /** @type {HTMLInputElement} */ (byId("search"));
    /** @type {Shape} */
    this.shape = {inverted: false, focus: null, oldWidths: false};
    this.chosen = 0;

    showHeading(data);
    if (data.byAmount) menu("compare").value = "amounts";
    this.filters = new Filters(data, refilter);
    this.timeline = new Timeline(data.recordings[0], refilter);
    this.view = this.filtered(null);
    this.flame = new FlameGraph(new FrameTree(this.view, this.shape), choose);
    this.table = new FunctionTable(this.view, choose);
    this.bindControls(refilter);
    this.showNumbers();
    this.chosen = this.table.order[0] ?? 0;
    this.setTheme(matchMedia("(prefers-color-scheme: dark)").matches);
    this.flame.scrollToFork();
  }

  /** @param {() => void} refilter */
  bindControls(refilter) {
    const actions = {
      invert: () => this.reshape({inverted: !this.shape.inverted}),
      focus: () => this.reshape({focus: this.isFocusable() ? this.chosen : null}),
      reset: () => this.reset(),
      theme: () => this.setTheme(!isDark()),
      "show-help": () => /** @type {HTMLDialogElement} */ (byId("help")).showModal(),
    };
    /** @type {Record<string, () => void>} */
    const keys = {"/": () => this.searchBox.select()};
    for (const [id, action] of Object.entries(actions)) {
      byId(id).addEventListener("click", action);
      keys[byId(id).getAttribute("aria-keyshortcuts") ?? ""] = action;
    }
    onKeys(document.body, keys);

    this.searchBox.addEventListener("input", whenAffordable(() => this.search()));
    onKeys(this.searchBox, {
      Enter: () => {
        byId("function-list").focus();
        this.table.move(-Infinity);
      },
    });
    menu("compare").addEventListener("change", refilter);
    menu("widths").addEventListener(
      "change", () => this.reshape({oldWidths: menu("widths").value === "before"}));
    matchMedia("(prefers-color-scheme: dark)")
      .addEventListener("change", ({matches}) => this.setTheme(matches));
    bindSplitter();
  }

  /**
   * @param {Search|null} search
   * @returns {View}
   */
  filtered(search) {
    const {tree, filters} = this;
    const filter = {
      event: filters.event(),
      threads: filters.threads(),
      steps: this.timeline.steps()
    };
    const [sums, old = null] = tree.data.recordings.map(side => new Sums(tree, side, filter));
    const event = tree.data.events[filter.event];
    const byShare = !event.sameRate || menu("compare").value === "shares";
    return {tree, event, sums, old, byShare, search};
  }

  refilter() {
    this.view = this.filtered(this.view.search);
    this.flame.show(new FrameTree(this.view, this.shape), true);
    this.showNumbers();
    this.showChosen();
  }

  search() {
    const text = this.searchBox.value;
    try {
      this.view.search = text ? new Search(this.tree, text) : null;
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      byId("matched").textContent = "Not a regular expression";
      return;
    }
    this.flame.paint();
    this.showNumbers();
  }

  /** @param {Partial<Shape>} change */
  reshape(change) {
    this.shape = {...this.shape, ...change};
    byId("invert").ariaPressed = String(this.shape.inverted);
    this.flame.show(new FrameTree(this.view, this.shape), "oldWidths" in change);
    this.showFocus();
  }

  reset() {
    this.searchBox.value = "";
    this.timeline.range = null;
    this.filters.reset();
    this.view = this.filtered(null);
    this.reshape({inverted: false, focus: null});
    this.showNumbers();
    this.showChosen();
  }

  /** @param {boolean} dark */
  setTheme(dark) {
    document.documentElement.classList.toggle("dark", dark);
    byId("theme").textContent = dark ? "Light" : "Dark";
    drawLegend(this.tree.data);
    this.flame.layOut();
    this.timeline.paint();
    this.choose(this.chosen);
  }

  /** @param {number} func */
  choose(func) {
    if (func !== this.tree.func[0]) this.chosen = func;
    this.table.choose(this.chosen);
    this.showChosen();
  }

  showChosen() {
    showDetails(this.view, this.chosen, func => this.choose(func));
    this.showFocus();
  }

  isFocusable() {
    return this.chosen !== this.shape.focus && this.chosen !== this.tree.func[0];
  }

  showFocus() {
    const {focus, inverted} = this.shape;
    byId("focus").ariaPressed = String(this.chosen === focus);
    byId("focused").textContent = focus === null ?
      "" :
      `${inverted ? "Callers" : "Callees"} of ${this.tree.data.functions[focus].name}`;
  }

  showNumbers() {
    const {sums, old, event, search} = this.view;
    const share = (/** @type {Sums} */ side) => percent(search?.matched(side) ?? 0, side.all);
    const range = this.timeline.describe();
    const part =
      sums.all === event.total ? "" : `${percent(sums.all, event.total)} of the recording`;

    byId("selection")
      .replaceChildren(
        old ? `Before: ${amount(event, old.all)} · After: ` : "",
        element("b", "", amount(event, sums.all)),
        ...[range, part].filter(Boolean).map(text => ` · ${text}`));
    byId("matched").textContent =
      search ? `${old ? `${share(old)} → ` : ""}${share(sums)} matched` : "";
    showMenu("widths", Boolean(old));
    showMenu("compare", Boolean(old) && event.sameRate);
    this.timeline.show(this.view);
    this.table.show(this.view);
  }
}

const app = new App(JSON.parse(byId("profile").textContent ?? ""));
