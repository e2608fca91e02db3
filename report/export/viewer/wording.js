// Numbers and places as people read them.
"use strict";

const wholeNumbers = new Intl.NumberFormat("en-US");

/**
 * @param {number} value
 * @param {number} all
 */
function percent(value, all) {
  const share = all ? 100 * value / all : 0;
  return share > 0 && share < 0.005 ? "<0.01%" : `${share.toFixed(2)}%`;
}

/** @param {number} seconds */
function duration(seconds) {
  const rounded = (/** @type {number} */ value) => Number(value.toPrecision(3));
  if (seconds > 0 && seconds < 1)
    return seconds < 1e-3 ? `${rounded(seconds * 1e6)} µs` : `${rounded(seconds * 1e3)} ms`;
  if (seconds < 60) return `${rounded(seconds)} s`;
  const whole = Math.round(seconds);
  const parts = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60, whole % 60];
  return ["h", "min", "s"].flatMap((unit, i) => parts[i] ? `${parts[i]} ${unit}` : []).join(" ");
}

/**
 * Such as "1,204 samples, 1.21 s".
 * @param {EventData} event
 * @param {number} value
 */
function amount({unit, seconds}, value) {
  const count = `${wholeNumbers.format(value)} ${value === 1 ? unit.replace(/s$/, "") : unit}`;
  return seconds && value ? `${count}, ${duration(value * seconds)}` : count;
}

/** @param {number} change A result of growth(). */
function signedPercent(change) {
  const text = (100 * Math.abs(change)).toFixed(2);
  return Number(text) ? `${change > 0 ? "+" : "−"}${text}%` : "0.00%";
}

/**
 * The file that holds a function and where its source starts, as far as they are known.
 * @param {ProfileData} data
 * @param {number} func
 */
function placeOf(data, func) {
  const {image, file, line} = data.functions[func];
  const source = file ? data.files[file].path.replace(/.*\//, "") + (line ? `:${line}` : "") : "";
  return [image, source].filter(Boolean).join(" · ");
}

/**
 * A table cell with a share of the whole, over a bar of that length.
 * @param {string} tag
 * @param {View} view
 * @param {number} value
 */
function shareCell(tag, {sums, event}, value) {
  const cell = element(tag, "number bar", value ? percent(value, sums.all) : "");
  cell.style.setProperty("--share", `${100 * value / (sums.all || 1)}%`);
  cell.title = amount(event, value);
  return cell;
}

/** @param {number} change A result of growth(). */
function growthCell(change) {
  const text = signedPercent(change);
  const tone = text === "0.00%" ? "faint" : (change > 0 ? "more" : "less");
  return element("span", `number ${tone}`, text);
}

/**
 * A table cell with a function's name, after the colour of its kind.
 * @param {FunctionData} func
 */
function nameCell(func) {
  const label = func.name.length > 40 ? func.brief ?? func.name : func.name;
  const cell = element("span", "name", swatch(codeColour(func)), label);
  cell.title = func.name;
  return cell;
}

/**
 * A frame's name, its place, and then its numbers.
 * @param {FrameTree} frames
 * @param {Frame} frame
 */
function describeFrame(frames, frame) {
  const {view} = frames;
  const {tree: {data}, sums, old, event} = view;
  /** @type {(label: string, value: number, all: number) => string} */
  const share = (label, value, all) => `${label} ${percent(value, all)} (${amount(event, value)})`;
  const place = [placeOf(data, frame.func), frame.inlining > 0 ? "inlined" : ""];
  const lines = [data.functions[frame.func].name, place.filter(Boolean).join(" · ")];
  const self = frames.self(frame);
  if (old) {
    lines.push(
      share("Before", frame.oldValue, old.all), share("After", frame.value, sums.all),
      `Change ${signedPercent(growth(view, frame.value, frame.oldValue))}`);
  } else if (self === null) {
    lines.push(share("By this path", frame.value, sums.all));
  } else {
    lines.push(share("Total", frame.value, sums.all), share("Self", self, sums.all));
  }
  return lines;
}
