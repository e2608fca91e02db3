// The sortable table of functions.  Only the rows in sight are in the page.
"use strict";

/** As in panels.css. */
const ROW_HEIGHT = 22;

/**
 * @typedef {object} Column
 * @property {string} label
 * @property {string} className
 * @property {(view: View, func: number) => number|string} key What it sorts by.
 * @property {(view: View, func: number) => HTMLElement} cell
 */

/**
 * @param {string} label
 * @param {"functionSelf"|"functionTotal"} sum
 * @param {boolean} withGrowth
 * @returns {Column[]}
 */
function numberColumns(label, sum, withGrowth) {
  /** @type {(view: View, func: number) => number} */
  const change = (view, func) => growth(view, view.sums[sum][func], view.old?.[sum][func] ?? 0);
  /** @type {Column[]} */
  const columns = [
    {
      label,
      className: "number",
      key: (view, func) => view.sums[sum][func],
      cell: (view, func) => shareCell("span", view, view.sums[sum][func]),
    },
    {
      label: `Δ ${label}`,
      className: "number",
      key: (view, func) => Math.abs(change(view, func)),
      cell: (view, func) => growthCell(change(view, func)),
    },
  ];
  return columns.slice(0, withGrowth ? 2 : 1);
}

class FunctionTable {
  /**
   * @param {View} view
   * @param {(func: number) => void} onChoose
   */
  constructor(view, onChoose) {
    const {functions} = view.tree.data;
    this.view = view;
    this.onChoose = onChoose;
    /** @type {Column[]} */
    this.columns = [
      ...numberColumns("Self", "functionSelf", Boolean(view.old)),
      ...numberColumns("Total", "functionTotal", Boolean(view.old)),
      {
        label: "Function",
        className: "name",
        key: (_, func) => functions[func].name,
        cell: (_, func) => nameCell(functions[func]),
      },
      {
        label: "Image",
        className: "image",
        key: (_, func) => functions[func].image,
        cell: (_, func) => element("span", "image", functions[func].image),
      },
    ];
    this.sortedBy = this.columns[view.old ? 1 : 0];
    this.descending = true;
    /** @type {number[]} */
    this.order = [];
    this.chosen = -1;
    this.port = byId("function-list");

    byId("columns").append(...this.columns.map(column => this.heading(column)));
    const repaint = oncePerPaint(() => this.paint());
    this.port.addEventListener("scroll", repaint);
    new ResizeObserver(repaint).observe(this.port);
    const page = () => Math.floor(this.port.clientHeight / ROW_HEIGHT);
    onKeys(this.port, {
      ArrowUp: () => this.move(-1),
      ArrowDown: () => this.move(1),
      PageUp: () => this.move(-page()),
      PageDown: () => this.move(page()),
      Home: () => this.move(-Infinity),
      End: () => this.move(Infinity),
    });
  }

  /** @param {Column} column */
  heading(column) {
    const button = element("button", "", column.label);
    button.addEventListener("click", () => {
      this.descending = column === this.sortedBy ? !this.descending : column.className === "number";
      this.sortedBy = column;
      this.port.scrollTop = 0;
      this.show(this.view);
    });
    const heading = element("span", column.className, button);
    heading.setAttribute("role", "columnheader");
    return heading;
  }

  /** @param {View} view */
  show(view) {
    const {tree, sums, old, search} = this.view = view;
    const {functions} = tree.data;
    const keys = functions.map((_, func) => this.sortedBy.key(view, func));
    const sign = this.descending ? -1 : 1;
    const totals = sums.functionTotal;
    this.order = [...functions.keys()].filter(
      func => (totals[func] || old?.functionTotal[func]) && functions[func].kind !== Kind.thread &&
        (!search || search.functions[func]));
    this.order.sort(
      (a, b) => keys[a] === keys[b] ? totals[b] - totals[a] : (keys[a] < keys[b] ? -sign : sign));

    this.columns.forEach((column, i) => {
      const order = this.descending ? "descending" : "ascending";
      byId("columns").children[i].ariaSort = column === this.sortedBy ? order : null;
    });
    byId("functions").ariaRowCount = String(this.order.length + 1);
    byId("function-rows").style.height = `${this.order.length * ROW_HEIGHT}px`;
    this.paint();
  }

  /** @param {number} rows */
  move(rows) {
    if (this.order.length) {
      const index = clamp(this.order.indexOf(this.chosen) + rows, 0, this.order.length - 1);
      this.onChoose(this.order[index]);
    }
  }

  /**
   * Marks a function's row and brings it into sight.
   * @param {number} func
   */
  choose(func) {
    const top = this.order.indexOf(func) * ROW_HEIGHT;
    const {scrollTop, clientHeight} = this.port;
    this.chosen = func;
    if (top >= 0) this.port.scrollTop = clamp(scrollTop, top + ROW_HEIGHT - clientHeight, top);
    this.paint();
  }

  paint() {
    const first = Math.floor(this.port.scrollTop / ROW_HEIGHT);
    const inSight = this.order.slice(first, first + this.port.clientHeight / ROW_HEIGHT + 2);
    byId("function-rows").replaceChildren(...inSight.map((func, i) => {
      const cells = this.columns.map(column => column.cell(this.view, func));
      const row = element("div", "row", ...cells);
      cells.forEach(cell => cell.setAttribute("role", "gridcell"));
      row.setAttribute("role", "row");
      row.id = `function-${func}`;
      row.ariaRowIndex = String(first + i + 2);
      row.ariaSelected = String(func === this.chosen);
      row.style.top = `${(first + i) * ROW_HEIGHT}px`;
      row.addEventListener("click", () => this.onChoose(func));
      return row;
    }));
    this.port.setAttribute("aria-activedescendant", `function-${this.chosen}`);
  }
}
