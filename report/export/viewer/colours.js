// The colours of frames: by kind of code, or in a difference by growth.
"use strict";

/** By Kind. */
const kindColours = [
  {label: "program", hue: 30, saturation: 92},
  {label: "library", hue: 150, saturation: 46},
  {label: "kernel", hue: 212, saturation: 78},
  {label: "JIT", hue: 268, saturation: 66},
  {label: "unknown", hue: 0, saturation: 0},
  {label: "", hue: 215, saturation: 14},
];

function isDark() {
  return document.documentElement.classList.contains("dark");
}

/**
 * The same name always has the same shade, which tells neighbours apart.
 * @param {{name: string, kind: number}} func
 * @param {boolean} inlined
 */
function codeColour({name, kind}, inlined = false) {
  let hash = 0;
  for (let i = 0; i < Math.min(name.length, 64); i++)
    hash = Math.imul(hash ^ name.charCodeAt(i), 0x9e3779b1) >>> 0;
  const shade = name && kind !== Kind.thread ? (hash >>> 16) / 0x8000 - 1 : 0;
  const {hue, saturation} = kindColours[kind];
  const pale = inlined || kind === Kind.thread;
  const lightness = (isDark() ? (pale ? 24 : 36) : (pale ? 85 : 70)) + 3 * shade;
  return `hsl(${hue + 9 * shade} ${saturation * (isDark() ? 0.75 : 1)}% ${lightness}%)`;
}

/** @param {number} change From -1 for code that is gone to 1 for new code. */
function changeColour(change) {
  const strength = Math.abs(change) ** 0.75;
  const lightness = isDark() ? 24 + 18 * strength : 89 - 24 * strength;
  return `hsl(${change > 0 ? 4 : 214} ${Math.min(1, 2 * strength) * 82}% ${lightness}%)`;
}

/**
 * @param {View} view
 * @param {Frame} frame
 */
function frameColour(view, frame) {
  if (view.search?.functions[frame.func]) return isDark() ? "#a32c96" : "#f28ae6";
  if (!view.old) return codeColour(view.tree.data.functions[frame.func], frame.inlining > 0);
  const larger = Math.max(growth(view, frame.value, 0), -growth(view, 0, frame.oldValue));
  return changeColour(growth(view, frame.value, frame.oldValue) / (larger || 1));
}

/** @param {string} colour */
function swatch(colour) {
  const made = element("span", "swatch");
  made.style.background = colour;
  return made;
}

/** @param {ProfileData} data */
function drawLegend(data) {
  const present = new Set(data.functions.map(func => func.kind));
  let entries = [
    ["gone", changeColour(-1)],
    ["halved", changeColour(-0.5)],
    ["same", changeColour(0)],
    ["doubled", changeColour(0.5)],
    ["new", changeColour(1)],
  ];
  if (data.recordings.length === 1) {
    entries = kindColours.map(({label}, kind) => [label, codeColour({name: "", kind})])
                .filter(([label], kind) => label && present.has(kind));
    if (data.nodes.inlined.includes(1))
      entries.push(["inlined", codeColour({name: "", kind: Kind.program}, true)]);
  }
  byId("legend").replaceChildren(
    ...entries.map(([label, colour]) => element("li", "", swatch(colour), label)));
}
