// What the driving panel and the replays both use. The page has all the .js files as one script.
// The data is described in driving/tables.py. Users' text only ever becomes a text node.

const data = JSON.parse(document.getElementById("data").textContent);

// An attribute that is a function is a listener. One that is false or undefined is left out.
function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value);
  }
  fill(element, ...children);
  return element;
}

function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
}

// Text in which backticks mark code.
function prose(text) {
  return text.split(/`([^`]+)`/).map((part, place) => (place % 2 ? make("code", {}, part) : part));
}

// A button is never `disabled`, since that would drop the keyboard's focus.
function button(attributes, action, ...children) {
  const click = () => made.getAttribute("aria-disabled") !== "true" && action();
  const made = make("button", { type: "button", click, ...attributes }, ...children);
  return made;
}

function enable(control, isEnabled) {
  control.setAttribute("aria-disabled", !isEnabled);
}

// A start or a step, with the state that it leaves.
function frameOf(pool, outcome, view) {
  const [fields, active] = view ?? [[], null];
  return {
    ...pool[outcome],
    fields: fields.map((each) => {
      const [name, shown, expected] = pool[each];
      return { name, shown, expected };
    }),
    active: new Map(active === null ? [] : pool[active]),
  };
}

function toneOf(outcome) {
  if (outcome.crash || outcome.broken) return "failed";
  return outcome.refusal ? "denied" : "taken";
}

function shownIn(frame, name) {
  return frame.fields.find((field) => field.name === name)?.shown;
}

function changedNames(before, after) {
  const names = new Set([...after.fields, ...before.fields].map((field) => field.name));
  return [...names].filter((name) => shownIn(before, name) !== shownIn(after, name));
}

function shortCall(frame, isStart) {
  return isStart ? "start" : frame.call.replace(/\(\)$/, "");
}

// Says in `element` what came of a step or, with nothing `before` it, of a start.
function tell(element, frame, before, ...more) {
  const changed = before ? changedNames(before, frame) : [];
  const names = prose(changed.map((name) => `\`${name}\``).join(", "));
  let verdict = before ? "Accepted" : "Start";
  let words = [];
  if (frame.crash) {
    verdict = "Raises";
    words = [frame.crash];
  } else if (frame.refusal) {
    verdict = "Refused";
    // A counterexample says that a step was refused, and not why.
    words = [frame.refusal !== true && prose(frame.refusal)];
    if (changed.length) words.push(" And yet it changed ", names, ".");
  } else if (before && frame.fields.length + changed.length === 0) {
    verdict = "Step"; // The memory's counterexamples have no one record, so no more is known.
  } else if (before) {
    words = changed.length ? ["changed ", names] : ["changed nothing"];
  }
  if (frame.broken) {
    const rules = frame.broken.map((name, place) => [place > 0 && ", ", make("b", {}, name)]);
    if (!frame.refusal && !frame.crash) verdict = "Broken";
    words.push(words.length > 0 && " and ", "breaks ", rules);
  }
  element.className = `said ${before || toneOf(frame) !== "taken" ? toneOf(frame) : "began"}`;
  const call = before && [make("code", { class: "call" }, frame.call), " "];
  fill(element, make("span", { class: "verdict" }, verdict), " ", call, words, more);
}

// Scrolls `box`, and never the page, so that `inner` can be seen.
function bringIntoView(inner, box) {
  const [part, whole] = [inner.getBoundingClientRect(), box.getBoundingClientRect()];
  if (part.left < whole.left || part.right > whole.right) {
    box.scrollLeft += (part.left + part.right - whole.left - whole.right) / 2;
  }
  if (part.top < whole.top || part.bottom > whole.bottom) {
    box.scrollTop += (part.top + part.bottom - whole.top - whole.bottom) / 2;
  }
}

// A tape as text that can be selected, since a page from a file may have no clipboard.
class TapeBox {
  constructor(remark) {
    this.text = make("textarea", { readonly: "", rows: 6, wrap: "off", "aria-label": "The tape" });
    this.status = make("span", { role: "status" });
    this.element = make(
      "div",
      { class: "tape", hidden: "" },
      make("p", {}, this.status, " Save it as ", make("code", {}, "walk.jsonl"), ", and run:"),
      make("p", {}, make("code", { class: "command" }, data.command)),
      remark && make("p", { class: "quiet" }, remark),
      this.text,
    );
    this.button = button({}, () => this.copy(), "Copy as tape");
  }

  set(text) {
    this.text.value = text;
    this.status.textContent = "";
  }

  async copy() {
    this.element.hidden = false;
    try {
      await navigator.clipboard.writeText(this.text.value);
      this.status.textContent = "Copied.";
    } catch {
      this.text.focus();
      this.text.select();
      this.status.textContent = "The clipboard is not available, so copy the selected text.";
    }
    this.element.scrollIntoView({ block: "nearest" });
  }
}
