// The panel in which a reviewer picks a start and takes events. Each step is looked up in the graph
// that driving/exploring.py describes. A step that is not there is shown as not explored.

const BUTTONS_FOR_AN_EVENT = 4; // With more choices than this, it gets menus.
const BUTTON_CHARACTERS = 18; // Or if their values together are longer than this.

// A menu for each input of these options. Which inputs follow can depend on the earlier answers,
// since a fact is only asked for when a guard gets to it. `chosen` keeps the reviewer's answers.
function menusFor(options, chosen, group, changed) {
  const menus = [];
  let left = options;
  for (let place = 0; place < (left[0].inputs?.length ?? 0); place++) {
    const name = left[0].inputs[place][0];
    const valueOf = (option) => option.inputs?.[place]?.[1];
    const values = [...new Set(left.map(valueOf))];
    const accepted = new Set(left.filter((option) => !option.refusal).map(valueOf));
    const usual = [...accepted][0] ?? values[0];
    const picked = values.includes(chosen.get(name)) ? chosen.get(name) : usual;
    const change = (event) => {
      chosen.set(name, values[event.target.selectedIndex]);
      changed();
    };
    const select = make("select", { change, "data-group": group, "data-key": `input ${name}` });
    for (const value of values) {
      const text = accepted.has(value) ? value : `${value} (refused)`;
      select.append(make("option", { selected: value === picked && "" }, text));
    }
    const element = make("label", {}, make("span", {}, name), select);
    menus.push({ element, count: values.length });
    left = left.filter((option) => valueOf(option) === picked);
  }
  return { menus, option: left[0] };
}

class Driver {
  constructor(card, graph) {
    this.card = card;
    this.graph = graph;
    this.starts = graph.starts.map(([outcome, state]) => this.frame(outcome, state));
    this.startAnswers = new Map();
    this.answers = new Map(); // By event.

    this.stage = new Stage(data.machines, DIAGRAMS, this.starts);
    this.grid = card.dataset.axes && new AxesGrid(...card.dataset.axes.split(" "));
    this.tape = new TapeBox();
    this.startMenus = make("div", { class: "starts" });
    this.undo = button({}, () => this.walkTo(this.walk.slice(0, -1)), "Undo");
    this.restart = button({}, () => this.walkTo(this.walk.slice(0, 1)), "Restart");
    this.events = make("div", { class: "events", role: "group", "aria-label": "Events" });
    this.said = make("p", { "aria-live": "polite", "aria-atomic": "true" });
    this.trail = make("ol", { class: "trail", "aria-label": "The walk so far" });

    const tools = make("div", { class: "tools" }, this.undo, this.restart, this.tape.button);
    const aside = make("div", { class: "aside" }, this.grid?.table, this.stage.record);
    card.querySelector(".no-script").replaceWith(
      make("div", { class: "bar" }, this.startMenus, tools),
      this.events,
      this.said,
      make("div", { class: "stage" }, this.stage.diagrams, aside),
      this.trail,
      this.tape.element,
    );
    this.begin();
  }

  frame(outcome, state) {
    return { ...frameOf(this.graph.pool, outcome, this.graph.states[state]?.[0]), state };
  }

  begin() {
    const { menus, option } = menusFor(this.starts, this.startAnswers, "start", () => this.begin());
    const choices = menus.filter((menu) => menu.count > 1).map((menu) => menu.element);
    const heading = make("b", {}, choices.length ? "Start with" : "Take an event");
    this.keepingFocus(() => fill(this.startMenus, heading, choices));
    this.walkTo([option]);
  }

  walkTo(walk) {
    this.walk = walk;
    const [frame, before] = [walk.at(-1), walk.at(-2)];
    this.stage.show(frame, before);
    if (this.grid) this.grid.show(walk);
    tell(this.said, frame, before, this.remark(frame, before));
    this.showEvents();
    const steps = walk.map((each, place) =>
      make("li", { class: toneOf(each) }, shortCall(each, !place)),
    );
    fill(this.trail, steps);
    bringIntoView(steps.at(-1), this.trail);
    enable(this.undo, walk.length > 1);
    enable(this.restart, walk.length > 1);
    this.tape.set(walk[0].tape + walk.slice(1).map(tapeLine).join(""));
  }

  remark(frame, before) {
    if (hasEnded(frame)) {
      return make("span", { class: "remark" }, "The walk ends here, as its tape does.");
    }
    const cut = this.graph.states[frame.state][2];
    if (cut !== null) {
      const why = prose(this.graph.pool[cut]);
      return make("span", { class: "remark cut" }, "The graph is cut here: ", why, ".");
    }
    return !before && "Choose an event. A dashed one is refused here, and will say why.";
  }

  showEvents() {
    const frame = this.walk.at(-1);
    const entries = hasEnded(frame) ? [] : this.graph.states[frame.state][1];
    const events = entries.map((each) => this.graph.pool[each]);
    const explored = new Map(events.map((event) => [event[0], event]));
    const names = new Set([...this.graph.events, ...explored.keys()]);
    const cells = [...names].map((name) => {
      if (!explored.has(name)) return absentEvent(name, hasEnded(frame) ? "" : "not explored");
      const [, steps, isWhole] = explored.get(name);
      const options = steps.map(([outcome, state]) => this.frame(outcome, state ?? frame.state));
      return this.eventCell(name, options, isWhole);
    });
    this.keepingFocus(() => fill(this.events, cells));
  }

  eventCell(name, options, isWhole) {
    const group = `event ${name}`;
    const send = (option, key, text) => {
      const label = option.call + (option.refusal ? ", refused" : "");
      const attributes = { class: option.refusal ? "denied" : "open", "aria-label": label };
      const take = () => this.walkTo([...this.walk, option]);
      return button({ ...attributes, "data-group": group, "data-key": key }, take, text);
    };
    const cell = (...children) => {
      const partly = !isWhole && make("small", { class: "cut" }, "other choices were not explored");
      return make("div", { class: "event", role: "group", "aria-label": name }, children, partly);
    };
    if (!options[0].inputs) return cell(send(options[0], "", name));

    const input = options[0].inputs[0][0];
    const values = options.map((option) => option.inputs?.[0][1]);
    const fitsButtons =
      options.length <= BUTTONS_FOR_AN_EVENT &&
      options.every((option) => option.inputs?.length === 1) &&
      values.join("").length <= BUTTON_CHARACTERS;
    if (fitsButtons) {
      const areWords = values.every((value) => /^'\w+'$/.test(value));
      const texts = areWords ? values.map((value) => value.slice(1, -1)) : values;
      const buttons = options.map((option, place) => send(option, values[place], texts[place]));
      return cell(
        make("div", { class: "name" }, name, " ", make("span", { class: "quiet" }, input)),
        make("div", { class: "values" }, buttons),
      );
    }
    if (!this.answers.has(name)) this.answers.set(name, new Map());
    const answers = this.answers.get(name);
    const { menus, option } = menusFor(options, answers, group, () => this.showEvents());
    return cell(menus.map((menu) => menu.element), send(option, "", name));
  }

  // Controls are made anew at each step. The focus goes to the same one, or to one of its event.
  keepingFocus(redraw) {
    const focused = document.activeElement;
    redraw();
    if (focused.isConnected) return;
    const { group, key } = focused.dataset;
    const controls = [...this.card.querySelectorAll("[data-group]")];
    const alike = controls.filter((each) => each.dataset.group === group);
    const same = alike.find((each) => each.dataset.key === key);
    (same ?? alike[0] ?? this.events.querySelector("button"))?.focus({ preventScroll: true });
  }
}

function hasEnded(frame) {
  return frame.state === null || toneOf(frame) === "failed";
}

function absentEvent(name, why) {
  const attributes = { "aria-disabled": "true", "data-group": `event ${name}`, "data-key": "" };
  const remark = why && [" ", make("small", { class: "cut" }, why)];
  return make("div", { class: "event" }, button(attributes, () => {}, name, remark));
}

function tapeLine(frame) {
  const expected = frame.fields.map((field) => field.expected).filter(Boolean);
  return `${frame.tape}, "expect": {${expected.join(", ")}}}\n`;
}

if (data.graph) new Driver(document.getElementById("driver"), data.graph);
