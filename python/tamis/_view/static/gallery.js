// The rows of one fate, a page at a time, and each step's first records.

const PAGE_ROWS = 30;
const gallery = { fate: "kept", offset: 0, shown: null };

const total = (fate) => state.counts.stages.reduce((sum, stage) => sum + stage[FATES.indexOf(fate)], 0);
const chosen = (id) => (byId(id).value === "" ? null : Number(byId(id).value));

function turnTo(offset, fate = gallery.fate) {
  Object.assign(gallery, { offset, fate });
  updateGallery();
}

function buildGallery() {
  const { statistics, stages, lists_kept, has_cards } = state.run;
  const option = (value, text) => el("option", { value }, text);
  const orders = statistics.flatMap(({ bounds }, number) =>
    ["lowest", "highest"].map((first, descending) =>
      option(2 * number + descending, `${bounds.statistic}, ${first} first`),
    ),
  );
  fill(byId("order"), option("", "In input order"), orders);
  fill(
    byId("stage"),
    option("", "At any step"),
    stages.map(({ name }, number) => option(number, `At ${name}`)),
  );
  byId("gallery").hidden = !has_cards;
  Object.assign(gallery, { fate: lists_kept ? "kept" : "dropped", offset: 0, shown: null });
  for (const id of ["search", "previous", "next"]) byId(id).hidden = Boolean(SNAPSHOT);
  byId("order").hidden = Boolean(SNAPSHOT) || statistics.length === 0;
}

const updateGallery = latest(async () => {
  const [{ fate, offset }, order, search] = [gallery, chosen("order"), byId("search").value.trim()];
  const query = { fate, offset, search, limit: PAGE_ROWS, stage: fate === "kept" ? null : chosen("stage") };
  const found = await ask("rows", {
    ...query,
    statistic: order === null ? null : order >> 1,
    descending: order % 2 === 1,
  });
  if (offset > 0 && offset >= found.total) return turnTo(0);
  const isOffered = (it) => (it === "kept" ? state.run.lists_kept : it !== "unknown" || total(it) > 0 || it === fate);
  const tab = (it) =>
    el(
      "button",
      { class: `dot ${it}`, "aria-pressed": it === fate, "data-key": it, onclick: () => turnTo(0, it) },
      `${capital(it)} ${whole(total(it))}`,
    );
  refill(byId("fates"), FATES.filter(isOffered).map(tab));
  byId("stage").hidden = Boolean(SNAPSHOT) || fate === "kept";
  const shown = JSON.stringify(found.rows);
  if (shown !== gallery.shown) {
    refill(
      byId("rows"),
      found.rows.length ? found.rows.map((row) => card(row)) : el("p", { class: "faint" }, "There are no such rows."),
    );
  }
  gallery.shown = shown;
  byId("range").textContent = found.total
    ? `${whole(offset + 1)} to ${whole(offset + found.rows.length)} of ${whole(found.total)}`
    : "";
  byId("previous").disabled = offset === 0;
  byId("next").disabled = offset + PAGE_ROWS >= found.total;
});

function drawExamples() {
  const { examples, stages, lists_kept } = state.run;
  const shown = JSON.stringify(examples);
  if (shown === byId("examples").shown) return;
  const wasOpen = [...byId("examples").querySelectorAll("[open] summary")].map((it) => Number(it.dataset.key));
  const hasSafety = stages.some((stage) => stage.is_safety);
  const side = (title, records) =>
    el(
      "div",
      {},
      el("h3", {}, title),
      records.length === 0 && el("small", {}, "None"),
      records.flatMap(({ source, record }) => [
        el("small", { class: "clipped" }, source),
        el("pre", {}, JSON.stringify(record, null, 2)),
      ]),
    );
  const steps = [...examples.entries()].filter(([, [before, after]]) => before.length + after.length > 0);
  const step = ([number, [before, after]], place) => {
    const isOpen =
      wasOpen.includes(number) || (place === 0 && !lists_kept && !hasSafety && !byId("examples").children.length);
    return el(
      "details",
      { open: isOpen ? "" : null },
      el(
        "summary",
        { "data-key": number },
        stages[number].name,
        hasSafety && el("small", {}, " not screened for safety"),
      ),
      el("div", { class: "pair" }, side("Before", before), side("After", after)),
    );
  };
  refill(byId("examples"), steps.map(step));
  byId("examples").shown = shown;
  byId("records").hidden = steps.length === 0;
  // A flow has little else to show.
  byId("gallery")[lists_kept ? "after" : "before"](byId("records"));
}

for (const id of ["search", "stage", "order"]) byId(id).addEventListener("input", () => turnTo(0));
byId("previous").addEventListener("click", () => turnTo(Math.max(gallery.offset - PAGE_ROWS, 0)));
byId("next").addEventListener("click", () => turnTo(gallery.offset + PAGE_ROWS));
