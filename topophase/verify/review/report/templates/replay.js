// Plays a counterexample, or a change with the old version beside the new, one step at a time.
// Its frames are described in driving/replays.py.

const WHICH_VERSION =
  "The tape is for the version that takes these steps. If that is the old one, name it instead.";

class Replay {
  constructor(holder, { sides, loop, tape }) {
    this.loop = loop;
    const isChange = sides.length === 2;
    this.sides = sides.map((entries, place) => {
      const frames = entries.map(([outcome, view]) => frameOf(data.replays.pool, outcome, view));
      const stage =
        isChange && place === 0
          ? new Stage(data.oldMachines, OLD_DIAGRAMS, frames)
          : new Stage(data.machines, DIAGRAMS, frames);
      return { frames, stage, said: make("p") };
    });
    const frames = this.sides.at(-1).frames;
    this.last = frames.length - 1;

    this.back = button({}, () => this.goTo(this.place - 1), "Back");
    this.next = button({ class: "primary" }, () => this.goTo(this.following()));
    this.position = make("span", { class: "quiet position" });
    this.steps = frames.map((frame, place) =>
      button({ class: this.toneAt(place) }, () => this.goTo(place), shortCall(frame, !place)),
    );
    this.trail = make("ol", { class: "trail", "aria-label": "The steps" }, this.trailItems());
    const box = new TapeBox(isChange && WHICH_VERSION);
    box.set(tape);

    holder.classList.add("replay");
    fill(
      holder,
      make(
        "div",
        { class: "bar" },
        make("div", { class: "tools" }, this.back, this.next, this.position),
        tape && box.button,
      ),
      this.trail,
      isChange ? this.sideBySide() : this.alone(),
      box.element,
    );
    for (const { said } of this.sides) {
      said.setAttribute("aria-live", "polite");
      said.setAttribute("aria-atomic", "true");
    }
    this.goTo(0);
  }

  alone() {
    const [{ stage, said }] = this.sides;
    const aside = make("div", { class: "aside" }, stage.record);
    return [said, make("div", { class: "stage" }, stage.diagrams, aside)];
  }

  sideBySide() {
    const columns = this.sides.map(({ stage, said }, place) => {
      const name = place ? "New" : "Old";
      stage.diagrams.dataset.side = name;
      const heading = make("h5", {}, name);
      return make("div", { class: "side" }, heading, said, stage.diagrams, stage.record);
    });
    return make("div", { class: "sides" }, columns);
  }

  toneAt(place) {
    const tones = new Set(this.sides.map((side) => toneOf(side.frames[place])));
    if (tones.has("failed")) return "failed";
    return tones.size > 1 ? "differing" : [...tones][0];
  }

  trailItems() {
    const items = this.steps.map((step) => make("li", {}, step));
    if (!this.loop) return items;
    const repeated = make("ol", {}, items.splice(-this.loop));
    return [items, make("li", { class: "loop" }, repeated, make("span", {}, "↻ for ever"))];
  }

  following() {
    return this.place < this.last ? this.place + 1 : this.last - this.loop + 1;
  }

  goTo(place) {
    this.place = place;
    const isAtEnd = place === this.last;
    for (const side of this.sides) {
      const [frame, before] = [side.frames[place], side.frames[place - 1]];
      const other = this.sides.find((each) => each !== side);
      side.stage.show(frame, before, other?.frames[place]);
      tell(side.said, frame, before, isAtEnd && this.ending());
      if (isAtEnd && this.loop !== null) this.showAsFailure(side.said);
    }
    this.steps.forEach((step, at) => step.setAttribute("aria-current", at === place && "step"));
    bringIntoView(this.steps[place], this.trail);
    this.position.textContent = `step ${place} of ${this.last}`;
    this.next.textContent = isAtEnd && this.loop ? "Again ↻" : "Next";
    enable(this.back, place > 0);
    enable(this.next, !isAtEnd || this.loop > 0);
  }

  // The last step of such a run is accepted like any other. It is the run that is wrong.
  showAsFailure(said) {
    said.className = "said failed";
    said.querySelector(".verdict").textContent = this.loop ? "Loops" : "Stuck";
  }

  ending() {
    if (this.loop === null) return null;
    const words = this.loop
      ? `This is the state of step ${this.last - this.loop} again, so it can go round for ever.`
      : "The run ends here, without its goal.";
    return make("span", { class: "remark" }, words);
  }
}

// Only the first of each section is opened at once, since a long list would bury the rest.
for (const holder of document.querySelectorAll("[data-replay]")) {
  const replay = data.replays.items[holder.dataset.replay];
  const open = () => {
    const still = holder.parentElement.querySelector(".still");
    const summary = make("summary", {}, "All the steps at once");
    if (still) holder.after(make("details", {}, summary, still));
    return new Replay(holder, replay);
  };
  if (holder === holder.closest("section").querySelector("[data-replay]")) {
    open();
  } else {
    const words = replay.sides.length === 2 ? "Play it, old beside new" : "Play it step by step";
    holder.append(button({ class: "play" }, () => open().next.focus(), words));
  }
}
