// The menus of events, processes and threads.
"use strict";

/** @typedef {{label: string, threads: Set<number>, value: number}} ThreadGroup */

/** @param {string} id */
function menu(id) {
  return /** @type {HTMLSelectElement} */ (byId(id));
}

/**
 * Shows or hides a menu with its label.
 * @param {string} id
 * @param {boolean} shown
 */
function showMenu(id, shown) {
  /** @type {HTMLElement} */ (byId(id).parentElement).hidden = !shown;
}

class Filters {
  /**
   * @param {ProfileData} data
   * @param {() => void} onChange
   */
  constructor(data, onChange) {
    this.data = data;
    /** @type {Record<"process"|"thread", Map<string, ThreadGroup>>} */
    this.groups = {process: new Map(), thread: new Map()};

    menu("event").append(...data.events.map(({name}, i) => new Option(name, String(i))));
    menu("event").selectedIndex = Math.max(0, data.events.findIndex(event => event.total));
    for (const id of ["event", "process", "thread"]) {
      menu(id).addEventListener("change", () => {
        this.fill();
        onChange();
      });
    }
    this.fill();
  }

  event() {
    return menu("event").selectedIndex;
  }

  /** @returns {Filter["threads"]} */
  threads() {
    return (this.chosen("thread") ?? this.chosen("process"))?.threads ?? null;
  }

  /** @param {"process"|"thread"} id */
  chosen(id) {
    return this.groups[id].get(menu(id).value);
  }

  reset() {
    menu("process").value = menu("thread").value = "";
    this.fill();
  }

  /** Lists the processes that have samples of the event, and the threads of the chosen one. */
  fill() {
    const {threads, recordings} = this.data;
    const event = this.event();
    /** @type {Map<number, number>} */
    const values = new Map();
    for (const {samples} of recordings) {
      samples.thread.forEach((thread, i) => {
        if (samples.event[i] === event)
          values.set(thread, (values.get(thread) ?? 0) + samples.value[i]);
      });
    }

    // Two recordings have names in common, but no ids.
    const byName = recordings.length > 1;
    this.fillMenu("process", values, thread => {
      const {process, processName: name, pid} = threads[thread];
      return byName ? [name, name] : [`${process}`, `${name} (${pid})`];
    });
    const inProcess = this.chosen("process")?.threads;
    const remaining = new Map([...values].filter(([thread]) => inProcess?.has(thread) ?? true));
    this.fillMenu("thread", remaining, thread => {
      const {process, name, tid} = threads[thread];
      return byName ? [name, name] : [`${process} ${tid}`, `${name} (${tid})`];
    });
  }

  /**
   * @param {"process"|"thread"} id
   * @param {Map<number, number>} values By thread.
   * @param {(thread: number) => [string, string]} groupOf Gives a key and a label.
   */
  fillMenu(id, values, groupOf) {
    const groups = this.groups[id] = /** @type {Map<string, ThreadGroup>} */ (new Map());
    let all = 0;
    // A renamed thread is listed by the name that has the most samples.
    for (const [thread, value] of [...values].sort(([, a], [, b]) => b - a)) {
      const [key, label] = groupOf(thread);
      const group = groups.get(`:${key}`) ?? {label, threads: new Set(), value: 0};
      groups.set(`:${key}`, group);
      group.threads.add(thread);
      group.value += value;
      all += value;
    }

    const before = menu(id).value;
    const isDifference = this.data.recordings.length > 1;
    menu(id).replaceChildren(new Option(`all (${wholeNumbers.format(groups.size)})`, ""));
    for (const [key, {label, value}] of [...groups].sort(([, a], [, b]) => b.value - a.value))
      menu(id).append(new Option(isDifference ? label : `${label} ${percent(value, all)}`, key));
    menu(id).value = groups.has(before) ? before : "";
  }
}
