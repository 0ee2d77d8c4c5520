// Shows one frame: where each machine is on its diagram, and the record with its changes marked.

const DIAGRAMS = [...document.querySelectorAll("#machines .diagram > svg")];
const OLD_DIAGRAMS = [...document.getElementById("old-diagrams").content.children];
const BOX_CHARACTERS = 10; // Instances whose numbers take more room than this are only counted.
const WIDE = 860; // A diagram of more pixels than this leaves no room for the record beside it.

class Stage {
  // `machines` and `diagrams` are in the spec's order. Only those that a frame is in are drawn.
  constructor(machines, diagrams, frames) {
    const numbers = [...machines.keys()].filter((n) => frames.some((each) => each.active.has(n)));
    this.figures = numbers.map((number) => new Figure(number, machines[number], diagrams[number]));
    this.diagrams = make("div", { class: "figures" }, this.figures.map((each) => each.element));
    this.record = make("table", { class: "record", "aria-label": "The record" });
  }

  // `other` is the same step in the other version, if there are two.
  show(frame, before, other) {
    for (const figure of this.figures) figure.show(frame);
    const changed = before ? changedNames(before, frame) : [];
    const names = new Set([...frame.fields.map((field) => field.name), ...changed]);
    const rows = [...names].map((name) => {
      const shown = shownIn(frame, name);
      const value = changed.includes(name) ? changeOf(shownIn(before, name), shown) : shown;
      const differs = other && shownIn(other, name) !== shown;
      return make(
        "tr",
        {},
        make("th", { scope: "row" }, make("span", {}, name)),
        make("td", {}, value, differs && [" ", make("b", { class: "chip changed" }, "differs")]),
      );
    });
    fill(this.record, rows);
  }
}

function changeOf(was, is) {
  return [make("del", {}, was ?? "absent"), " ", make("mark", {}, is ?? "absent")];
}

class Figure {
  constructor(number, machine, diagram) {
    this.number = number;
    this.machine = machine;
    this.svg = diagram.cloneNode(true);
    this.box = make("div", { class: "scroll" }, this.svg);
    this.box.classList.toggle("wide", this.svg.getAttribute("width") > WIDE);
    const count = machine.instances && make("span", { class: "quiet" }, ` × ${machine.instances}`);
    this.element = make("figure", {}, make("figcaption", {}, machine.name, count), this.box);
  }

  show(frame) {
    const states = frame.active.get(this.number) ?? [];
    for (const state of this.svg.querySelectorAll("[data-state]")) {
      const here = [...states.keys()].filter((who) => states[who] === Number(state.dataset.state));
      state.classList.toggle("here", here.length > 0);
      const instances = state.querySelector(".instances");
      if (instances) {
        const named = here.map((who) => `#${who}`).join(" ");
        instances.textContent = named.length > BOX_CHARACTERS ? `× ${here.length}` : named;
      }
    }
    const own = (frame.edges ?? []).filter(([machine]) => machine === this.number);
    const taken = own.map(([, edge]) => String(edge));
    for (const edge of this.svg.querySelectorAll("[data-edges]")) {
      const numbers = edge.dataset.edges.split(" ");
      edge.classList.toggle("just-taken", numbers.some((each) => taken.includes(each)));
    }
    const names = states.map((state) => this.machine.states[state]).join(", ");
    this.svg.setAttribute("aria-label", `${this.machine.name} is in ${names || "no state"}`);

    const arrived = this.svg.querySelector(".state.here");
    if (arrived) bringIntoView(arrived, this.box);
  }
}

// Two machines as the rows and columns of a grid, so that a step of one can be seen not to move
// the other.
class AxesGrid {
  constructor(rowName, columnName) {
    const numberOf = (name) => data.machines.findIndex((machine) => machine.name === name);
    this.numbers = [numberOf(rowName), numberOf(columnName)];
    [this.rows, this.columns] = this.numbers.map((number) => data.machines[number]);
    this.table = make("table", { class: "axes", "aria-label": `${rowName} by ${columnName}` });
  }

  show(frames) {
    const places = frames.map((frame) => this.numbers.map((number) => frame.active.get(number)[0]));
    const [here, before] = [places.at(-1), places.at(-2)];
    const cell = (row, column) => {
      const isAt = (place) => place?.[0] === row && place[1] === column;
      if (isAt(here)) return make("td", { class: "here", "aria-label": "here" }, "●");
      if (isAt(before)) return make("td", { class: "seen" }, arrowBetween(before, here));
      return make("td", { class: places.some(isAt) && "seen" });
    };
    const heading = (scope, name, isHere) => make("th", { scope, class: isHere && "here" }, name);
    const columns = this.columns.states;
    const cells = (row) => columns.map((_, column) => cell(row, column));
    fill(
      this.table,
      make("tr", {}, make("td"), columns.map((name, at) => heading("col", name, at === here[1]))),
      this.rows.states.map((name, row) =>
        make("tr", {}, heading("row", name, row === here[0]), cells(row)),
      ),
    );
  }
}

function arrowBetween([fromRow, fromColumn], [row, column]) {
  const arrows = ["↖↑↗", "← →", "↙↓↘"];
  return arrows[Math.sign(row - fromRow) + 1][Math.sign(column - fromColumn) + 1];
}
