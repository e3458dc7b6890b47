// The thresholds on the histograms, and the rows on either side of the one that is chosen.

const NEAR_ROWS = 4;
// Operators write "no limit" as a huge number.
const NO_LIMIT = 1e15;
const KEY_STEPS = {
  ArrowLeft: -0.25,
  ArrowDown: -0.25,
  ArrowRight: 0.25,
  ArrowUp: 0.25,
  PageDown: -4,
  PageUp: 4,
  Home: -Infinity,
  End: Infinity,
};
const tuning = { panels: [], statistic: 0, end: 0 };

const isLimit = (value) => value !== null && Math.abs(value) < NO_LIMIT;
const ownThresholds = () => state.run.statistics.map(({ bounds }) => [...bounds.values]);
const isTuned = () => JSON.stringify(state.thresholds) !== JSON.stringify(ownThresholds());

class Panel {
  constructor({ stage, bounds }, number) {
    Object.assign(this, { stage, bounds, number });
    this.ends = [0, 1].filter((end) => bounds.parameters[end] || isLimit(bounds.values[end]));
    this.inputs = [0, 1].map((end) => this.input(end));
    this.handles = [0, 1].map((end) => this.handle(end));
    this.bands = [0, 1].map(() => el("div", { class: "band" }));
    this.note = el("small");
    const chart = el("div");
    const limits = this.ends.map((end) => el("label", { class: "faint" }, ["min", "max"][end], this.inputs[end]));
    this.element = el(
      "div",
      { class: "panel statistic", "data-statistic": bounds.statistic },
      el("div", { class: "head" }, el("h3", {}, bounds.statistic), el("div", { class: "limits" }, limits)),
      chart,
      this.note,
    );
    byId("histograms").append(this.element);
    this.histogram = new Histogram(chart, bounds.whole);
    const { over } = this.histogram.plot;
    over.append(...this.bands, ...this.ends.map((end) => this.handles[end]));
    over.addEventListener("pointerdown", (event) => this.drag(event, over));
  }

  isFixed(end) {
    return Boolean(SNAPSHOT) || !this.bounds.parameters[end];
  }

  input(end) {
    const onchange = ({ target }) =>
      this.set(end, target.value === "" ? this.bounds.values[end] : Number(target.value));
    const readonly = this.isFixed(end) ? "" : null;
    return el("input", {
      type: "number",
      step: "any",
      placeholder: "none",
      readonly,
      onchange,
      onfocus: () => this.choose(end),
    });
  }

  handle(end) {
    const onkeydown = (event) => {
      if (!(event.key in KEY_STEPS)) return;
      event.preventDefault();
      const [step, before] = [KEY_STEPS[event.key], state.thresholds[this.number][end]];
      this.move(end, this.position(end) + step);
      // A whole number may be further away than one step.
      if (state.thresholds[this.number][end] === before) this.move(end, this.position(end) + 4 * step);
    };
    const label = `${["Lowest", "Highest"][end]} ${this.bounds.statistic}`;
    return el("div", {
      class: "handle",
      role: "slider",
      tabindex: 0,
      "aria-label": label,
      onkeydown,
      onfocus: () => this.choose(end),
    });
  }

  // A whole number's bin lies inside the range that it ends.
  shift(end) {
    return this.bounds.whole && this.bounds.closed[end] === (end === 1) ? 1 : 0;
  }

  position(end) {
    const value = state.thresholds[this.number][end];
    return value === null ? end * this.histogram.bins : this.histogram.position(value + this.shift(end));
  }

  drag(event, over) {
    if (event.button !== 0 || this.ends.length === 0) return;
    event.preventDefault();
    const at = ({ clientX }) =>
      ((clientX - over.getBoundingClientRect().left) / over.clientWidth) * this.histogram.bins;
    const distance = (end) => Math.abs(this.position(end) + end / 100 - at(event));
    const [end] = [...this.ends].sort((a, b) => distance(a) - distance(b));
    this.handles[end].focus({ preventScroll: true, focusVisible: false });
    over.setPointerCapture(event.pointerId);
    over.onpointermove = (moved) => this.move(end, at(moved));
    over.onlostpointercapture = () => (over.onpointermove = null);
  }

  move(end, position) {
    const { bins, edges } = this.histogram;
    const own = this.bounds.values[end];
    // At its own end of the chart, a threshold from beyond it is as it was.
    const isBack = end
      ? position >= bins && (own ?? Infinity) >= edges[bins]
      : position <= 0 && (own ?? -Infinity) <= edges[0];
    this.set(end, isBack ? own : this.histogram.value(Math.min(Math.max(position, 0), bins)) - this.shift(end));
  }

  set(end, value) {
    if (this.isFixed(end)) return;
    const other = state.thresholds[this.number][1 - end];
    if (value !== null && value !== this.bounds.values[end] && this.bounds.whole) value = Math.round(value);
    if (value !== null && other !== null) value = (end ? Math.max : Math.min)(value, other);
    // One parameter may bound several statistics.
    const shares = (it) => it.stage === this.stage && it.bounds.parameters[end] === this.bounds.parameters[end];
    tuning.panels.filter(shares).forEach((it) => (state.thresholds[it.number][end] = value));
    thresholdsChanged();
  }

  choose(end) {
    Object.assign(tuning, { statistic: this.number, end });
    tuning.panels.forEach((panel) => panel.place());
    updateNear();
  }

  place() {
    const { bins, edges } = this.histogram;
    const shares = [0, 1].map((end) => (100 * this.position(end)) / bins);
    const isChosen = tuning.statistic === this.number;
    this.element.classList.toggle("active", isChosen);
    for (const end of this.ends) {
      const [value, handle] = [state.thresholds[this.number][end], this.handles[end]];
      handle.style.left = `${shares[end]}%`;
      handle.classList.toggle("idle", !isLimit(value));
      handle.classList.toggle("active", isChosen && tuning.end === end);
      Object.assign(handle, {
        ariaValueMin: edges[0],
        ariaValueMax: edges[bins],
        ariaValueNow: value ?? edges[end * bins],
      });
      Object.assign(handle, { ariaValueText: isLimit(value) ? value : "none", ariaReadOnly: this.isFixed(end) });
      // What is being typed stays.
      if (this.inputs[end].shown !== value)
        Object.assign(this.inputs[end], { shown: value, value: isLimit(value) ? value : "" });
    }
    const kept = this.bounds.reversed
      ? [
          [0, shares[0]],
          [shares[1], 100],
        ]
      : [shares, [0, 0]];
    kept.forEach(([from, to], it) => Object.assign(this.bands[it].style, { left: `${from}%`, width: `${to - from}%` }));
  }

  draw(histogram, [, dropped]) {
    this.histogram.draw(histogram);
    const unknown =
      histogram.unmeasured > 0 && `unknown for ${counted(histogram.unmeasured, "row")} that it did not score`;
    this.note.textContent = [`${state.run.stages[this.stage].name} drops ${whole(dropped)}`, unknown]
      .filter(Boolean)
      .join(" · ");
    this.place();
  }
}

function buildTuning() {
  tuning.panels.forEach((panel) => panel.histogram.destroy());
  fill(byId("histograms"));
  byId("tuning").hidden = state.run.statistics.length === 0;
  tuning.panels = state.run.statistics.map((statistic, number) => new Panel(statistic, number));
  tuning.statistic = null;
}

// At first, the threshold that drops the most rows is chosen.
function chooseFirst() {
  const dropped = (panel) => state.counts.stages[panel.stage][1];
  const [panel] = [...tuning.panels].sort((a, b) => dropped(b) - dropped(a));
  const isUpper = panel?.position(0) === 0 && panel.position(1) < panel.histogram.bins;
  if (panel) Object.assign(tuning, { statistic: panel.number, end: isUpper ? 1 : 0 });
  panel?.place();
}

const updateNear = latest(async () => {
  const { statistic, end } = tuning;
  if (statistic === null) return;
  const value = state.thresholds[statistic][end];
  const sides = await ask("near", {
    statistic,
    end,
    limit: NEAR_ROWS * Math.min(Math.ceil(tuning.panels.length / 2), 1.5),
  });
  const side = (name) => {
    const title = isLimit(value)
      ? `Just ${name} ${value}`
      : (name === "above") === (end === 0)
        ? ["The lowest", "The highest"][end]
        : "No limit";
    const cards = sides[name].map((row) => card(row, statistic));
    return el(
      "div",
      { "data-side": name },
      el("h3", {}, title, " ", el("small", {}, state.run.statistics[statistic].bounds.statistic)),
      el("div", { class: "grid" }, cards.length ? cards : el("p", { class: "faint" }, "No row is on this side.")),
    );
  };
  refill(byId("near"), el("div", { class: "sides" }, side("below"), side("above")));
});

async function showRecipe() {
  const text = await ask("recipe");
  const href = `data:text/yaml;charset=utf-8,${encodeURIComponent(text)}`;
  const download = el(
    "button",
    { class: "primary", onclick: () => el("a", { href, download: "recipe.yaml" }).click() },
    "Download",
  );
  const copy = el(
    "button",
    { onclick: () => navigator.clipboard.writeText(text).then(() => fill(copy, "Copied"), trouble) },
    "Copy",
  );
  showDialog(
    "The recipe with these thresholds",
    el("div", { class: "actions" }, download, copy),
    el("pre", { id: "recipe" }, text),
  );
}
