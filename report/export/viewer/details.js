// The chosen function: its callers, its callees and its source lines.
"use strict";

const MOST_RELATIVES = 100;
/** The lines shown around one that has samples.  source_lines.c embeds as many. */
const CONTEXT_LINES = 4;

/**
 * @param {View} view
 * @param {number} func
 * @param {(func: number) => void} onChoose
 */
function showDetails(view, func, onChoose) {
  const {tree} = view;
  const nodes = tree.nodesOf(func);
  const callees = nodes.flatMap(node => tree.childrenOf(node)).sort((a, b) => a - b);
  const {name} = tree.data.functions[func];

  byId("chosen-name")
    .replaceChildren(
      element("b", "", name), " ", element("span", "faint", placeOf(tree.data, func)));
  byId("chosen-name").title = name;
  const called = nodes.filter(node => tree.parent[node]);
  byId("callers").replaceChildren(
    ...relativeRows(view, called, node => tree.func[tree.parent[node]], onChoose));
  byId("callees").replaceChildren(
    ...relativeRows(view, callees, node => tree.func[node], onChoose));
  showSource(view, func, nodes);
}

/**
 * @param {View} view
 * @param {number[]} nodes
 * @param {(node: number) => number} funcOf The function that a node counts for.
 * @param {(func: number) => void} onChoose
 */
function relativeRows(view, nodes, funcOf, onChoose) {
  const sums = view.sums.byKey(nodes, funcOf);
  const oldSums = view.old?.byKey(nodes, funcOf);
  const total = (/** @type {number} */ func) => sums.get(func)?.total ?? 0;
  const funcs = [...new Set([...sums.keys(), ...oldSums?.keys() ?? []])];

  const rows = funcs.sort((a, b) => total(b) - total(a)).slice(0, MOST_RELATIVES).map(func => {
    const row = element("button", "row", shareCell("span", view, total(func)));
    if (oldSums) row.append(growthCell(growth(view, total(func), oldSums.get(func)?.total ?? 0)));
    row.append(nameCell(view.tree.data.functions[func]));
    row.addEventListener("click", () => {
      onChoose(func);
      // This row is gone now, and the keyboard must not lose its place with it.
      byId("relatives").querySelector("button")?.focus({preventScroll: true});
    });
    return row;
  });
  if (funcs.length > rows.length)
    rows.push(element("p", "", `and ${wholeNumbers.format(funcs.length - rows.length)} more`));
  return rows.length ? rows : [element("p", "", "none")];
}

/**
 * @param {View} view
 * @param {number} func
 * @param {number[]} nodes
 */
function showSource(view, func, nodes) {
  const {nodes: columns, files, functions} = view.tree.data;
  const pane = byId("source");
  const byFile = [...view.sums.byKey(nodes, node => columns.file[node])];
  pane.replaceChildren();

  for (const [file, {total}] of byFile.sort(([, a], [, b]) => b.total - a.total)) {
    if (!file) {
      pane.append(
        element("h3", "", "Source"),
        element("p", "", `No line data for ${amount(view.event, total)}.`));
      continue;
    }
    const lines = view.sums.byKey(
      nodes.filter(node => columns.file[node] === file), node => columns.line[node]);
    const start = functions[func].file === file ? functions[func].line : 0;
    const heading = element("h3", "", files[file].path.replace(/.*\//, ""));
    heading.title = files[file].path;
    pane.append(heading);
    if (files[file].note) pane.append(element("p", "", files[file].note));
    pane.append(sourceTable(view, files[file], lines, start));
  }

  const hottest = pane.querySelector(".hottest");
  const offset = (hottest?.getBoundingClientRect().top ?? 0) - pane.getBoundingClientRect().top;
  const top = hottest ? pane.scrollTop + offset : 0;
  pane.scrollTop = top < pane.clientHeight * 0.8 ? 0 : top - pane.clientHeight / 2;
}

/**
 * @param {View} view
 * @param {FileData} file
 * @param {Map<number, {self: number, total: number}>} sums By line.
 * @param {number} start The function's first line, or 0.
 */
function sourceTable(view, file, sums, start) {
  const shown = new Set(sums.keys());
  for (const line of [start, ...sums.keys()].filter(Boolean)) {
    for (let near = line - CONTEXT_LINES; near <= line + CONTEXT_LINES; near++) {
      const beforeStart = near < start && line >= start;
      if (near in file.lines && !beforeStart) shown.add(near);
    }
  }

  const most = [...sums.values()].reduce((most, sum) => Math.max(most, sum.total), 0);
  const titles = ["self", "total", "line", ""].map(title => element("th", "", title));
  const table = element("table", "", element("tr", "faint", ...titles));
  [...shown].sort((a, b) => a - b).forEach((line, i, lines) => {
    const {self, total} = sums.get(line) ?? {self: 0, total: 0};
    const cells = ["", "", "⋮"].map(text => element("td", "", text));
    if (i && line > lines[i - 1] + 1 && line in file.lines)
      table.append(element("tr", "faint", ...cells));
    table.append(element(
      "tr", total === most ? "hottest" : "", shareCell("td", view, self),
      shareCell("td", view, total), element("td", "faint", String(line || "?")),
      element("td", total ? "code" : "code faint", file.lines[line] ?? "")));
  });
  return table;
}
