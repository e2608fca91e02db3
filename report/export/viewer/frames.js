// The frames of a flame graph.  A frame's children are found only when they are wide enough to
// draw, so the work follows the size of the screen more than that of the profile.
"use strict";

/** The nodes that have the same functions on their path. */
class Frame {
  /**
   * @param {number} func
   * @param {Frame|null} parent
   */
  constructor(func, parent) {
    this.func = func;
    this.parent = parent;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.value = 0;
    this.oldValue = 0;
    /** Above 0 if most of it is inlined. */
    this.inlining = 0;
    /** @type {number[]} */
    this.nodes = [];
    /**
     * For each node, the one whose value it carries: in an inverted graph, where the walk began.
     * @type {number[]}
     */
    this.origins = [];
    /** @type {Frame[]|null} */
    this.children = null;
  }

  /** The frames from the root to this one. */
  path() {
    const frames = [];
    for (let frame = /** @type {Frame|null} */ (this); frame; frame = frame.parent)
      frames.push(frame);
    return frames.reverse();
  }
}

/**
 * @typedef {object} Shape
 * @property {boolean} inverted A frame's children are its callers.
 * @property {number|null} focus The function at the root; null for the whole profile.
 * @property {boolean} oldWidths
 */

class FrameTree {
  /**
   * @param {View} view
   * @param {Shape} shape
   */
  constructor(view, shape) {
    const {tree, sums, old} = view;
    const weights = shape.inverted && shape.focus === null ? "self" : "total";
    this.view = view;
    this.shape = shape;
    this.values = sums[weights];
    this.oldValues = old?.[weights];
    /**
     * Each function's latest frame: quicker than a map for each parent.
     * @type {(Frame|null)[]}
     */
    this.childOfFunction = Array(tree.data.functions.length).fill(null);

    this.root = new Frame(shape.focus ?? tree.func[0], null);
    if (shape.focus === null) {
      this.root.nodes.push(0);
      this.root.value = sums.all;
      this.root.oldValue = old?.all ?? 0;
    } else {
      for (const node of tree.nodesOf(shape.focus).filter(node => tree.outermost[node]))
        this.add(this.root, node, node);
    }
  }

  /**
   * @param {Frame} frame
   * @param {number} node
   * @param {number} origin
   */
  add(frame, node, origin) {
    const value = this.values[origin];
    const oldValue = this.oldValues?.[origin] ?? 0;
    frame.nodes.push(node);
    if (this.shape.inverted) frame.origins.push(origin);
    frame.value += value;
    frame.oldValue += oldValue;
    frame.inlining += (this.view.tree.data.nodes.inlined[node] ? 1 : -1) * (value + oldValue);
  }

  /** @param {Frame} frame */
  width(frame) {
    return this.shape.oldWidths ? frame.oldValue : frame.value;
  }

  /**
   * The value of the samples that fell in the frame itself; null in an inverted graph.
   * @param {Frame} frame
   */
  self(frame) {
    const {self} = this.view.sums;
    return this.shape.inverted ? null : frame.nodes.reduce((sum, node) => sum + self[node], 0);
  }

  /**
   * Widest first.
   * @param {Frame} frame
   */
  childrenOf(frame) {
    if (frame.children) return frame.children;

    const {func, parent, end, size, data} = this.view.tree;
    /** @type {Frame[]} */
    const children = [];
    const {childOfFunction, values, oldValues} = this;
    /** @type {(node: number, origin: number) => void} */
    const visit = (node, origin) => {
      if (!node || !(values[origin] || oldValues?.[origin])) return;
      let child = childOfFunction[func[node]];
      if (child?.parent !== frame)
        children.push(child = childOfFunction[func[node]] = new Frame(func[node], frame));
      this.add(child, node, origin);
    };

    if (!this.shape.inverted) {
      for (const node of frame.nodes) {
        for (let child = node + 1; child < end[node]; child = end[child]) visit(child, child);
      }
    } else if (frame === this.root && this.shape.focus === null) {
      for (let node = 1; node < size; node++) visit(node, node);
    } else {
      frame.nodes.forEach((node, i) => visit(parent[node], frame.origins[i]));
    }

    const name = (/** @type {Frame} */ child) => data.functions[child.func].name;
    frame.children = children.filter(child => this.width(child));
    return frame.children.sort(
      (a, b) => this.width(b) - this.width(a) || (name(a) < name(b) ? -1 : 1));
  }

  /**
   * The deepest frame on the same path of functions as one of another tree.
   * @param {Frame} other
   */
  nearest(other) {
    let frame = this.root;
    for (const {func} of other.path().slice(1)) {
      const child = this.childrenOf(frame).find(child => child.func === func);
      if (!child) break;
      frame = child;
    }
    return frame;
  }
}
