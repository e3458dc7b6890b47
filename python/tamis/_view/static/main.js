// The heading, the notes and the funnel; keeps the page in step with the run.

const POLL_MS = 1500;
// While a threshold is dragged, the gallery waits.
const SETTLE_MS = 150;
const STATUSES = {
  done: "Done",
  rows_failed: "Done, with failed rows",
  stopped: "Stopped",
  interrupted: "Interrupted",
  broken: "Broken",
  unfinished: "Unfinished",
};
let settling;

function notes() {
  const { status, error, sampled, keeps_all, is_full, fault, has_cards, cards, lists_kept, stages, statistics } =
    state.run;
  const bad = [
    status === "unfinished" &&
      "This run ended before it had finished, or has not begun. The page shows how far it came.",
    error && `The run stopped: ${error}`,
    fault && `Some rows cannot be shown: ${fault}`,
    !has_cards &&
      !fault &&
      (status === "running"
        ? "The run is starting."
        : "The work folder holds no rows to show. Run the job again to see them."),
  ];
  const scale = sampled?.scale > 1 && lists_kept && state.counts && !is_full;
  const plain = [
    sampled &&
      `A sample of ${whole(sampled.rows)} of about ${counted(sampled.all_rows, "input row")}` +
        (keeps_all ? ", scored on every step." : ".") +
        (scale ? ` The whole input would keep about ${whole(total("kept") * sampled.scale)}.` : ""),
    is_full &&
      statistics.length > 0 &&
      `The totals, histograms and rows are those of the run's first ${whole(cards)} rows.`,
    SNAPSHOT &&
      stages.some((stage) => stage.is_safety) &&
      "This report counts all rows, and shows only those that passed the safety filter.",
  ];
  const note = (kind) => (text) => text && el("p", { class: kind }, text);
  return [...bad.map(note("note bad")), ...plain.map(note("note"))];
}

function drawTotals() {
  const { operators, rows_out, statistics, lists_kept } = state.run;
  const sum = (key) => operators.reduce((rows, step) => rows + step[key], 0);
  const isJudged = state.counts && statistics.length > 0;
  const first = lists_kept ? { kept: rows_out } : { read: operators[0]?.rows_in ?? 0 };
  const totals = isJudged
    ? FATES.map((fate) => [fate, total(fate)])
    : Object.entries({ ...first, dropped: sum("dropped"), failed: sum("failed") });
  const tile = ([fate, count]) => {
    const change = fate === "kept" && isTuned() && state.ownKept !== null ? count - state.ownKept : 0;
    const title =
      fate === "unknown"
        ? "These rows were dropped before later steps scored them. Run a sample with --keep_all to know."
        : null;
    return el(
      "div",
      { class: fate === "read" ? "kept" : fate, title },
      el("small", { class: "dot" }, capital(fate)),
      el("strong", { id: `total-${fate}` }, whole(count)),
      change !== 0 && el("small", {}, `${change > 0 ? "+" : "−"}${whole(Math.abs(change))}`),
    );
  };
  fill(byId("totals"), totals.filter(([fate, count]) => fate !== "unknown" || count > 0).map(tile));
  fill(byId("notes"), notes());
  const all = sum("dropped") + sum("failed") + (lists_kept ? rows_out : 0);
  byId("partly").hidden = state.run.status === "running" || state.run.cards >= all;
  // The server has escaped the names in it.
  byId("funnel").innerHTML = state.counts?.funnel ?? state.run.funnel;
  byId("as-judged").hidden = (state.counts?.funnel ?? state.run.funnel) === state.run.funnel;
  byId("steps").hidden = !byId("funnel").firstChild;
}

const updateCounts = latest(async () => {
  const [wasTuned, asked] = [isTuned(), JSON.stringify(state.thresholds)];
  state.counts = await ask("counts");
  if (!wasTuned) state.ownKept = total("kept");
  tuning.panels.forEach((panel) => panel.draw(state.counts.histograms[panel.number], state.counts.stages[panel.stage]));
  if (tuning.statistic === null) chooseFirst();
  drawTotals();
  byId("totals").dataset.thresholds = asked;
  updateNear();
  clearTimeout(settling);
  settling = setTimeout(updateGallery, gallery.shown === null ? 0 : SETTLE_MS);
});

function thresholdsChanged() {
  tuning.panels.forEach((panel) => panel.place());
  byId("reset").hidden = !isTuned();
  updateCounts();
}

function showRun(run) {
  const isNew = run.began !== state.run?.began || run.has_cards !== state.run.has_cards;
  Object.assign(state, { run, ownKept: null });
  document.title = `${run.name} · Tamis`;
  byId("name").textContent = run.name;
  const time =
    run.seconds == null
      ? ""
      : ` · ${run.seconds < 60 ? `${run.seconds.toFixed(1)} s` : `${short(run.seconds / 60)} min`}`;
  byId("status").textContent = (STATUSES[run.status] ?? `Running, ${Math.floor(100 * run.done)}%`) + time;
  if (isNew) {
    Object.assign(state, { thresholds: ownThresholds(), counts: null });
    pictures.known.clear();
    revealed.clear();
    buildTuning();
    buildGallery();
    byId("get-recipe").hidden = Boolean(SNAPSHOT) || run.statistics.length === 0;
  }
  drawExamples();
  if (!state.counts) drawTotals();
  if (run.has_cards) thresholdsChanged();
}

async function follow() {
  try {
    const run = await ask("run");
    trouble(null);
    if (JSON.stringify(run) !== JSON.stringify(state.run)) showRun(run);
  } catch (error) {
    trouble(error);
  }
  if (!SNAPSHOT) setTimeout(follow, POLL_MS);
}

function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  tuning.panels.forEach((panel) => panel.histogram.plot.redraw(true, true));
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
byId("theme").addEventListener("click", () => setTheme(document.documentElement.dataset.theme !== "dark"));
byId("get-recipe").addEventListener("click", () => showRecipe().catch(trouble));
byId("reset").addEventListener("click", () => {
  state.thresholds = ownThresholds();
  thresholdsChanged();
});
if (SNAPSHOT) byId("tuning-help").textContent = "Choose a handle to see the rows on either side of it.";
setTheme(prefersDark.matches);
follow();
