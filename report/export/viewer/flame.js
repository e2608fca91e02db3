// The flame graph, with its root at the top.  Only the rows in sight are painted.
"use strict";

const FRAME_HEIGHT = 19;
/** In pixels.  Thinner siblings are drawn together as one grey box. */
const THINNEST_FRAME = 1.5;

/**
 * @typedef {object} Box
 * @property {Frame} frame For a box of thin frames, the first of them.
 * @property {number} x
 * @property {number} width
 * @property {Frame[]} [thin]
 */

class FlameGraph {
  /**
   * @param {FrameTree} frames
   * @param {(func: number) => void} onChoose
   */
  constructor(frames, onChoose) {
    this.frames = frames;
    this.onChoose = onChoose;
    this.zoomed = frames.root;
    /** @type {Frame|null} */
    this.cursor = null;
    /** @type {Box[][]} */
    this.rows = [];
    this.port = byId("flame");
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("flame-canvas"));

    new ResizeObserver(oncePerPaint(() => this.layOut())).observe(this.port);
    this.port.addEventListener("scroll", oncePerPaint(() => this.paint()));
    this.canvas.addEventListener("mousemove", event => this.hover(event, this.boxAt(event)));
    this.canvas.addEventListener("mouseleave", event => this.hover(event));
    this.canvas.addEventListener("click", event => {
      const box = this.boxAt(event);
      this.hover(event);
      if (box) this.zoomTo(box.frame);
    });
    onKeys(this.port, {
      ArrowUp: () => this.moveTo(this.current().parent),
      ArrowDown: () => this.moveTo(this.frames.childrenOf(this.current())[0]),
      ArrowLeft: () => this.moveTo(this.neighbour(-1)),
      ArrowRight: () => this.moveTo(this.neighbour(1)),
      Enter: () => this.zoomTo(this.current()),
      Backspace: () => this.zoomTo(this.zoomed.parent ?? this.zoomed),
      Escape: () => this.zoomTo(this.frames.root),
    });
  }

  /**
   * @param {FrameTree} frames
   * @param {boolean} keepZoom
   */
  show(frames, keepZoom) {
    this.frames = frames;
    this.zoomed = keepZoom ? frames.nearest(this.zoomed) : frames.root;
    this.cursor = keepZoom && this.cursor ? frames.nearest(this.cursor) : null;
    this.layOut();
    if (!keepZoom) this.scrollToFork();
  }

  /** The frames that nearly all samples share would fill the screen and say little. */
  scrollToFork() {
    const {clientWidth, clientHeight} = this.port;
    const fork = this.rows.findIndex(row => row[0].width < 0.97 * clientWidth) * FRAME_HEIGHT;
    this.port.scrollTop = fork > clientHeight / 3 ? fork - 3 * FRAME_HEIGHT : 0;
  }

  current() {
    return this.cursor ?? this.zoomed;
  }

  /** @param {Frame} frame */
  zoomTo(frame) {
    this.zoomed = this.cursor = frame;
    this.layOut();
    // What was asked for is below the frame, so it must not stay at the bottom edge.
    const top = frame.depth * FRAME_HEIGHT;
    if (top < this.port.scrollTop || top > this.port.scrollTop + this.port.clientHeight / 2)
      this.port.scrollTop = top - 3 * FRAME_HEIGHT;
    this.onChoose(frame.func);
  }

  /** @param {Frame|null|undefined} frame */
  moveTo(frame) {
    if (!frame) return;
    this.cursor = frame;
    if (!this.boxOf(frame)) {
      this.zoomTo(frame);
      return;
    }
    this.markCursor();
    byId("flame-cursor").scrollIntoView({block: "nearest"});
    this.onChoose(frame.func);
  }

  /**
   * The next sibling, however thin, or else the next frame of the row.
   * @param {-1|1} direction
   */
  neighbour(direction) {
    const frame = this.current();
    const siblings = frame.parent ? this.frames.childrenOf(frame.parent) : [];
    const row = this.rows[frame.depth] ?? [];
    return siblings[siblings.indexOf(frame) + direction] ??
      row[row.findIndex(box => box.frame === frame) + direction]?.frame;
  }

  /** @param {Frame} frame */
  boxOf(frame) {
    return this.rows[frame.depth]?.find(box => box.frame === frame && !box.thin);
  }

  /** @param {MouseEvent} event */
  boxAt({offsetX, offsetY}) {
    const row = this.rows[Math.floor((offsetY + this.port.scrollTop) / FRAME_HEIGHT)];
    return row?.find(({x, width}) => offsetX >= x && offsetX < x + width);
  }

  layOut() {
    const {frames} = this;
    const fullWidth = this.port.clientWidth;
    const scale = fullWidth / (frames.width(this.zoomed) || 1);
    this.rows = this.zoomed.path().map(frame => [{frame, x: 0, width: fullWidth}]);
    for (;;) {
      /** @type {Box[]} */
      const row = [];
      for (const parent of this.rows[this.rows.length - 1]) {
        const children = parent.thin ? [] : frames.childrenOf(parent.frame);
        for (let i = 0, x = parent.x; i < children.length; i++) {
          const frame = children[i];
          const width = frames.width(frame) * scale;
          if (width < THINNEST_FRAME) {
            const thin = children.slice(i);
            const sum = thin.reduce((sum, frame) => sum + frames.width(frame), 0);
            row.push({frame, x, width: sum * scale, thin});
            break;
          }
          row.push({frame, x, width});
          x += width;
        }
      }
      if (!row.length) break;
      this.rows.push(row);
    }
    byId("flame-extent").style.height = `${this.rows.length * FRAME_HEIGHT}px`;
    this.markCursor();
    this.paint();
  }

  paint() {
    const {clientWidth, clientHeight} = this.port;
    this.canvas.style.height = `${clientHeight}px`;
    const context = blankCanvas(this.canvas, clientWidth, clientHeight);
    const {scrollTop} = this.port;
    const {view} = this.frames;
    const [text, grey, match] = ["text", "line", "match"].map(themeColour);
    const first = Math.floor(scrollTop / FRAME_HEIGHT);

    for (const row of this.rows.slice(first, first + clientHeight / FRAME_HEIGHT + 2)) {
      for (const {frame, x, width, thin} of row) {
        const y = frame.depth * FRAME_HEIGHT - scrollTop;
        const matches = (thin ?? [frame]).some(({func}) => view.search?.functions[func]);
        const faded = view.search ? !matches : frame.depth < this.zoomed.depth;
        const left = Math.round(x);
        context.globalAlpha = faded || thin ? 0.45 : 1;
        context.fillStyle = thin ? (matches ? match : grey) : frameColour(view, frame);
        context.fillRect(left, y, Math.max(1, Math.round(x + width) - left - 1), FRAME_HEIGHT - 1);
        if (thin || width < 28) continue;
        context.globalAlpha = faded ? 0.7 : 1;
        context.fillStyle = text;
        context.font = `${frame.inlining > 0 ? "italic " : ""}12px system-ui, sans-serif`;
        const label = labelOf(context, view.tree.data.functions[frame.func], width - 9);
        context.fillText(label, left + 4, y + FRAME_HEIGHT / 2);
      }
    }
  }

  markCursor() {
    outline(byId("flame-cursor"), this.cursor ? this.boxOf(this.cursor) : undefined);
    const parts = describeFrame(this.frames, this.current()).filter(Boolean);
    byId("status").textContent = this.cursor ? parts.join(" · ") : "";
  }

  /**
   * @param {MouseEvent} event
   * @param {Box} [box]
   */
  hover(event, box) {
    outline(byId("flame-hover"), box);
    this.canvas.style.cursor = box ? "pointer" : "";
    if (!box) {
      showTooltip(event, []);
    } else if (box.thin && box.thin.length > 1) {
      const count = wholeNumbers.format(box.thin.length);
      showTooltip(event, [element("div", "", `${count} frames that are too thin to draw`)]);
    } else {
      const [name, place, ...numbers] = describeFrame(this.frames, box.frame);
      showTooltip(event, [
        element("b", "", name.length > 600 ? `${name.slice(0, 600)}…` : name),
        element("div", "faint", place),
        ...numbers.map(line => element("div", "", line)),
      ]);
    }
  }
}

/**
 * @param {HTMLElement} marker
 * @param {Box} [box] None hides the marker.
 */
function outline(marker, box) {
  marker.hidden = !box;
  if (!box) return;
  marker.style.left = `${Math.round(box.x)}px`;
  marker.style.top = `${box.frame.depth * FRAME_HEIGHT}px`;
  marker.style.width = `${Math.max(2, box.width - 1)}px`;
  marker.style.height = `${FRAME_HEIGHT - 1}px`;
}

/**
 * The longest form of a name that fits a width.  Its own last part matters more than its scopes.
 * @param {CanvasRenderingContext2D} context
 * @param {FunctionData} func
 * @param {number} room
 */
function labelOf(context, {name, brief = name}, room) {
  const scopes = brief.split("::");
  const tails = [2, 1].filter(n => n < scopes.length).map(n => `…${scopes.slice(-n).join("::")}`);
  let label = "";
  for (const form of new Set([name, brief, ...tails])) {
    label = fitted(context, form, room);
    if (label === form) break;
  }
  return label;
}

/**
 * As much of the start of a text as fits a width.
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number} room
 */
function fitted(context, text, room) {
  // No letter is under three pixels wide, so a name of kilobytes need not be measured whole.
  let length = Math.min(text.length, Math.floor(room / 3));
  for (;;) {
    const label = length === text.length ? text : `${text.slice(0, length)}…`;
    const {width} = context.measureText(label);
    if (width <= room || length <= 1) return label;
    length = Math.min(length - 1, Math.ceil(length * room / width));
  }
}
