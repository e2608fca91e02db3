// The data that html.c writes, and the sums over it.  Nothing here touches the page.
"use strict";

/**
 * @typedef {object} ProfileData
 * @property {string} title
 * @property {boolean} byAmount A difference starts by comparing amounts.
 * @property {Recording[]} recordings The profile, and for a difference then the old one.
 * @property {EventData[]} events
 * @property {ThreadData[]} threads
 * @property {FunctionData[]} functions
 * @property {FileData[]} files Number 0 is no file.
 * @property {NodeColumns} nodes
 *
 * @typedef {object} Recording
 * @property {string} host
 * @property {string} kernel
 * @property {string} cpu
 * @property {number} start In Unix milliseconds.
 * @property {number} duration In seconds, as is stepLength.
 * @property {number} stepLength
 * @property {number} stepCount
 * @property {string[]} caveats
 * @property {Record<"event"|"thread"|"step"|"node"|"value", number[]>} samples
 *
 * @typedef {object} EventData
 * @property {string} name
 * @property {string} unit Of its values: "samples", or that of its weights.
 * @property {number} total
 * @property {number} seconds For each unit; 0 if the event does not measure time.
 * @property {boolean} sameRate The old profile was sampled alike, so amounts can be compared.
 *
 * @typedef {{pid: number, tid: number, name: string, process: number, processName: string}}
 *     ThreadData
 * @typedef {{name: string, brief?: string, image: string, kind: number, file: number,
 *     line: number}} FunctionData
 * @typedef {{path: string, note: string, lines: Record<number, string>}} FileData
 *
 * The call tree in depth-first order.  Node 0 is everything, and its children are thread names.
 * Calls of one function from different lines are different nodes.
 * @typedef {Record<"depth"|"func"|"inlined"|"file"|"line", number[]>} NodeColumns
 *
 * @typedef {object} Filter
 * @property {number} event
 * @property {Set<number>|null} threads Null for all.
 * @property {{first: number, last: number}|null} steps Null for all.
 */

/** As enum code_kind. */
const Kind = {
  program: 0,
  library: 1,
  kernel: 2,
  jit: 3,
  unknown: 4,
  thread: 5
};

/** The shape of the call tree, which no filter changes. */
class CallTree {
  /** @param {ProfileData} data */
  constructor(data) {
    const {depth, func} = data.nodes;
    this.data = data;
    this.size = depth.length;
    this.func = Int32Array.from(func);
    this.parent = new Int32Array(this.size);
    /** The first node after each one's descendants. */
    this.end = new Int32Array(this.size).fill(this.size);
    /** Whether a node has no ancestor of the same function. */
    this.outermost = new Uint8Array(this.size);

    const path = [0];
    const timesOnPath = new Int32Array(data.functions.length);
    for (let node = 1; node < this.size; node++) {
      while (path.length > depth[node]) {
        const left = /** @type {number} */ (path.pop());
        this.end[left] = node;
        timesOnPath[func[left]]--;
      }
      this.parent[node] = path[path.length - 1];
      this.outermost[node] = timesOnPath[func[node]]++ ? 0 : 1;
      path.push(node);
    }
  }

  /** @param {number} func */
  nodesOf(func) {
    const nodes = [];
    for (let node = -1; (node = this.func.indexOf(func, node + 1)) >= 0;) nodes.push(node);
    return nodes;
  }

  /** @param {number} parent */
  childrenOf(parent) {
    const children = [];
    for (let child = parent + 1; child < this.end[parent]; child = this.end[child])
      children.push(child);
    return children;
  }
}

/** The samples of one recording that pass a filter, summed by node, function and time. */
class Sums {
  /**
   * @param {CallTree} tree
   * @param {Recording} recording
   * @param {Filter} filter
   */
  constructor(tree, recording, filter) {
    this.tree = tree;
    this.recording = recording;
    this.filter = filter;

    const self = this.self = new Float64Array(tree.size);
    const {event, thread, step, node, value} = recording.samples;
    const {first, last} = filter.steps ?? {first: 0, last: Infinity};
    for (let i = 0; i < node.length; i++) {
      if (step[i] >= first && step[i] <= last && this.passes(event[i], thread[i]))
        self[node[i]] += value[i];
    }

    const total = this.total = self.slice();
    const functionSelf = this.functionSelf = new Float64Array(tree.data.functions.length);
    const functionTotal = this.functionTotal = new Float64Array(tree.data.functions.length);
    const {parent, func, outermost} = tree;
    for (let at = tree.size - 1; at > 0; at--) {
      if (!total[at]) continue;
      total[parent[at]] += total[at];
      functionSelf[func[at]] += self[at];
      if (outermost[at]) functionTotal[func[at]] += total[at];
    }
    this.all = total[0];
  }

  /**
   * @param {number} event
   * @param {number} thread
   */
  passes(event, thread) {
    return event === this.filter.event && (this.filter.threads?.has(thread) ?? true);
  }

  /**
   * The value in each step of the timeline, whichever steps are selected.
   * @param {Uint8Array} [nodes] Counts only the nodes that this marks.
   */
  bySteps(nodes) {
    const {event, thread, step, node, value} = this.recording.samples;
    const sums = new Float64Array(this.recording.stepCount);
    for (let i = 0; i < node.length; i++) {
      if ((!nodes || nodes[node[i]]) && this.passes(event[i], thread[i])) sums[step[i]] += value[i];
    }
    return sums;
  }

  /**
   * Sums nodes by a key.  Under recursion a sample still counts once for each key.
   * @template Key
   * @param {number[]} nodes In ascending order.
   * @param {(node: number) => Key} keyOf
   */
  byKey(nodes, keyOf) {
    /** @type {Map<Key, {self: number, total: number, end: number}>} */
    const sums = new Map();
    for (const node of nodes) {
      if (!this.total[node]) continue;
      const key = keyOf(node);
      const sum = sums.get(key) ?? {self: 0, total: 0, end: 0};
      sums.set(key, sum);
      sum.self += this.self[node];
      if (node >= sum.end) {
        sum.total += this.total[node];
        sum.end = this.tree.end[node];
      }
    }
    return sums;
  }
}

/** The functions whose names match a text, and the stacks that hold one of them. */
class Search {
  /**
   * @param {CallTree} tree
   * @param {string} text Any case matches.  Between slashes, it is a regular expression.
   * @throws {SyntaxError} If that expression is wrong.
   */
  constructor(tree, text) {
    const source = /^\/(.+)\/$/.exec(text)?.[1] ?? text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    const pattern = new RegExp(source, "i");
    const functions = this.functions =
      Uint8Array.from(tree.data.functions, ({name}) => Number(pattern.test(name)));
    functions[tree.func[0]] = 0;

    const nodes = this.nodes = new Uint8Array(tree.size);
    for (let node = 1; node < tree.size; node++)
      nodes[node] = nodes[tree.parent[node]] | functions[tree.func[node]];
  }

  /** @param {Sums} sums */
  matched({self}) {
    let value = 0;
    for (let node = 0; node < self.length; node++) value += this.nodes[node] * self[node];
    return value;
  }
}

/**
 * What all parts of the page show.
 * @typedef {object} View
 * @property {CallTree} tree
 * @property {EventData} event
 * @property {Sums} sums
 * @property {Sums|null} old The first side of a difference.
 * @property {boolean} byShare A difference compares shares, not amounts.
 * @property {Search|null} search
 */

/**
 * How much a value grew, as a share of the whole.  The old value is scaled for views by share.
 * @param {View} view Of a difference.
 * @param {number} value
 * @param {number} oldValue
 */
function growth({sums, old, byShare}, value, oldValue) {
  const oldAll = old?.all || 1;
  return byShare ? value / (sums.all || 1) - oldValue / oldAll : (value - oldValue) / oldAll;
}
