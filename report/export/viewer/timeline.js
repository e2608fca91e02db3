// The samples over time, where a range can be selected.
"use strict";

const AXIS_HEIGHT = 16;

class Timeline {
  /**
   * @param {Recording} recording
   * @param {() => void} onChange
   */
  constructor(recording, onChange) {
    this.recording = recording;
    this.onChange = onChange;
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("timeline"));
    /** @type {{anchor: number, head: number}|null} */
    this.range = null;
    this.values = new Float64Array();
    /** @type {Float64Array|null} */
    this.matches = null;

    new ResizeObserver(oncePerPaint(() => this.paint())).observe(this.canvas);
    onDrag(this.canvas, (press, now) => {
      const dragged = Math.abs(now.clientX - press.clientX) > 2;
      this.select(dragged ? {anchor: this.stepAt(press), head: this.stepAt(now)} : null);
    });
    onKeys(this.canvas, {
      ArrowLeft: event => this.move(-1, event.shiftKey),
      ArrowRight: event => this.move(1, event.shiftKey),
      Escape: () => this.select(null),
    });
  }

  /** @returns {Filter["steps"]} */
  steps() {
    if (!this.range) return null;
    const {anchor, head} = this.range;
    return {first: Math.min(anchor, head), last: Math.max(anchor, head)};
  }

  /** Such as "from 1.2 s to 3 s", or nothing if no range is selected. */
  describe() {
    const steps = this.steps();
    const {stepLength, duration: end} = this.recording;
    if (!steps) return "";
    const to = Math.min((steps.last + 1) * stepLength, end);
    return `from ${duration(steps.first * stepLength)} to ${duration(to)}`;
  }

  /** @param {MouseEvent} event */
  stepAt({clientX}) {
    const {left, width} = this.canvas.getBoundingClientRect();
    const {stepCount} = this.recording;
    return clamp(Math.floor((clientX - left) / width * stepCount), 0, stepCount - 1);
  }

  /** @param {Timeline["range"]} range */
  select(range) {
    if (range?.anchor === this.range?.anchor && range?.head === this.range?.head) return;
    this.range = range;
    this.paint();
    this.onChange();
  }

  /**
   * @param {-1|1} direction
   * @param {boolean} extend Moves one end, not both.
   */
  move(direction, extend) {
    const last = this.recording.stepCount - 1;
    if (!this.range) {
      const edge = direction > 0 ? 0 : last;
      this.select({anchor: edge, head: edge});
      return;
    }
    const anchor = this.range.anchor + (extend ? 0 : direction);
    const head = this.range.head + direction;
    if (Math.min(anchor, head) >= 0 && Math.max(anchor, head) <= last) this.select({anchor, head});
  }

  /** @param {View} view */
  show({sums, old, search}) {
    // Two recordings have no time in common.
    this.canvas.hidden = Boolean(old) || this.recording.stepCount < 2;
    this.values = sums.bySteps();
    this.matches = search && sums.bySteps(search.nodes);
    this.paint();
  }

  paint() {
    const {clientWidth: width, clientHeight} = this.canvas;
    if (!width) return;
    const context = blankCanvas(this.canvas, width, clientHeight);
    const height = clientHeight - AXIS_HEIGHT;
    const peak = this.values.reduce((a, b) => Math.max(a, b), 1);
    const {stepCount} = this.recording;
    const xOf = (/** @type {number} */ step) => Math.round(step * width / stepCount);
    const gap = width / stepCount > 5 ? 1 : 0;
    const {first, last} = this.steps() ?? {first: 0, last: stepCount};

    /** @type {(values: Float64Array|null, colour: string) => void} */
    const paintBars = (values, colour) => {
      context.fillStyle = themeColour(colour);
      values?.forEach((value, step) => {
        const bar = Math.ceil((height - 2) * value / peak);
        context.globalAlpha = step >= first && step <= last ? 1 : 0.3;
        context.fillRect(xOf(step), height - bar, xOf(step + 1) - xOf(step) - gap, bar);
      });
      context.globalAlpha = 1;
    };
    paintBars(this.values, this.matches ? "line" : "timeline");
    paintBars(this.matches, "match");
    if (this.range) {
      context.strokeStyle = themeColour("accent");
      context.lineWidth = 2;
      context.strokeRect(xOf(first), 1, xOf(last + 1) - xOf(first), height - 1);
    }
    this.paintAxis(context, width, height);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} width
   * @param {number} top
   */
  paintAxis(context, width, top) {
    const seconds = this.recording.stepCount * this.recording.stepLength;
    const ticks = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600];
    const least = seconds * 110 / width;
    const tick = ticks.find(tick => tick >= least) ?? Math.ceil(least / 3600) * 3600;
    context.fillStyle = themeColour("faint");
    context.font = "11px system-ui, sans-serif";
    for (let i = 0; (i * tick / seconds) * width < width - 45; i++) {
      const x = Math.round(i * tick / seconds * width);
      context.fillRect(x, top, 1, 5);
      context.fillText(duration(i * tick), x + 4, top + AXIS_HEIGHT / 2 + 1);
    }
  }
}
