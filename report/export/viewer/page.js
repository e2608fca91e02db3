// What every part of the page needs.  Names reach the page only as text nodes, never as markup.
"use strict";

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node|string)} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
function clamp(value, low, high) {
  return Math.max(low, Math.min(value, high));
}

/** @param {string} name A custom property of the style sheet, without its dashes. */
function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/**
 * Clears a canvas and gives it one pixel for each of the screen's.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
function blankCanvas(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  context.textBaseline = "middle";
  return context;
}

/**
 * Makes a function that does the work before the next paint, once however often it is called.
 * @param {() => void} work
 */
function oncePerPaint(work) {
  let waiting = false;
  return () => {
    if (waiting) return;
    waiting = true;
    requestAnimationFrame(() => {
      waiting = false;
      work();
    });
  };
}

/**
 * Like oncePerPaint(), but work that is too slow for each paint waits for a pause in the calls.
 * @param {() => void} work
 */
function whenAffordable(work) {
  const slowMs = 40;
  let took = 0;
  let timer = 0;
  const soon = oncePerPaint(() => {
    const started = performance.now();
    work();
    took = performance.now() - started;
  });
  return () => {
    clearTimeout(timer);
    if (took < slowMs)
      soon();
    else
      timer = setTimeout(soon, 2 * slowMs);
  };
}

/**
 * Binds keys, and leaves those with Ctrl, Alt or Meta to the browser.
 * @param {HTMLElement} target
 * @param {Record<string, (event: KeyboardEvent) => void>} actions By the name of the key.
 */
function onKeys(target, actions) {
  target.addEventListener("keydown", event => {
    const typing = event.target !== target && event.target instanceof Element &&
      event.target.matches("input, select, dialog *");
    if (typing || event.ctrlKey || event.altKey || event.metaKey || !actions[event.key]) return;
    event.preventDefault();
    event.stopPropagation();
    actions[event.key](event);
  });
}

/**
 * Follows the pointer from a press on target until its release.
 * @param {HTMLElement} target
 * @param {(press: PointerEvent, now: PointerEvent) => void} moved Also called for the press.
 */
function onDrag(target, moved) {
  target.addEventListener("pointerdown", press => {
    if (press.button !== 0) return;
    target.setPointerCapture(press.pointerId);
    target.onpointermove = now => moved(press, now);
    target.addEventListener("lostpointercapture", () => target.onpointermove = null, {once: true});
    moved(press, press);
  });
}

/**
 * @param {MouseEvent} event Where the pointer is.
 * @param {Node[]} lines None hides the tooltip.
 */
function showTooltip(event, lines) {
  const tooltip = byId("tooltip");
  const gap = 14;
  tooltip.hidden = !lines.length;
  tooltip.replaceChildren(...lines);
  tooltip.style.left = "0";
  const {offsetWidth: width, offsetHeight: height} = tooltip;
  const below = event.clientY + gap + height < innerHeight;
  tooltip.style.left = `${clamp(event.clientX + gap, 0, innerWidth - width - gap)}px`;
  tooltip.style.top = `${Math.max(0, event.clientY + (below ? gap : -gap - height))}px`;
}
