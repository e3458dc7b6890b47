// A row as a card, and in full with its clip and its source's timeline.

// A browser has six connections to a server, and a dragged threshold must find one free.
const PICTURES_AT_ONCE = 3;
const PICTURES_KEPT = 400;
const pictures = { known: new Map(), waiting: [], loading: 0 };
const revealed = new Set();

const message = (text) => el("span", { class: "faint" }, capital(text));
const blobUrl = async (path) => URL.createObjectURL(await (await get(path)).blob());
const fileName = (row) => (row.media[row.medium]?.path ?? row.words.source).split("/").pop();
const isVeiled = (row) => !row.is_safe && !revealed.has(row.id);

function showPicture(frame, { url, error }) {
  frame.prepend(url ? el("img", { src: url, alt: "" }) : message(error));
}

async function loadPictures() {
  if (pictures.loading >= PICTURES_AT_ONCE) return;
  pictures.loading += 1;
  for (let next; (next = pictures.waiting.shift());) {
    const [frame, key] = next;
    if (!frame.isConnected) continue;
    const load = () =>
      blobUrl(`thumbnail/${key}`).then(
        (url) => ({ url }),
        (error) => ({ error: error.message }),
      );
    const picture = pictures.known.get(key) ?? (await load());
    if (picture.url) pictures.known.set(key, picture);
    showPicture(frame, picture);
    if (pictures.known.size > PICTURES_KEPT) {
      const [[oldest, { url }]] = pictures.known;
      URL.revokeObjectURL(url);
      pictures.known.delete(oldest);
    }
  }
  pictures.loading -= 1;
}

function thumbnail(row) {
  const key = `${row.id}/${row.medium}`;
  const length = row.seconds ? `${(row.seconds[1] - row.seconds[0]).toFixed(1)} s` : "";
  const tag = [row.media.length > 1 && `${row.medium + 1} of ${row.media.length}`, length].filter(Boolean).join(" · ");
  const frame = el("span", { class: "frame" }, tag && el("span", { class: "tag" }, tag));
  const known = SNAPSHOT?.pictures[key] ?? pictures.known.get(key);
  if (known) {
    showPicture(frame, known);
  } else {
    pictures.waiting.push([frame, key]);
    queueMicrotask(loadPictures);
  }
  return frame;
}

function reason(row) {
  const step = state.run.stages[row.stage].name;
  if (row.fate === "kept") return "";
  if (row.fate === "unknown") return `${step} has not judged it under these thresholds`;
  return row.is_as_run ? `${step}: ${row.words.reason}` : `${step} drops it under these thresholds`;
}

const score = (values, show = short) => (values ? values.map((it) => show(it)).join(", ") || "none" : "unknown");

// With `statistic`, a small card that gives only that score.
function card(row, statistic) {
  const isSmall = statistic !== undefined;
  const line = (...parts) => el("span", { class: "line" }, parts);
  const scoreLine = ({ bounds }, number) =>
    line(el("span", { class: "faint" }, bounds.statistic), el("span", {}, score(row.scores[number])));
  const words = row.words.caption || row.words.text;
  const where = (row.seconds ? `${clock(row.seconds[0])} in ` : "") + fileName(row);
  const onclick = ({ currentTarget }) => {
    if (currentTarget.classList.contains("veiled")) {
      revealed.add(row.id);
      document.querySelectorAll(`.card[data-key="${row.id}"]`).forEach((it) => it.classList.remove("veiled"));
    } else {
      showRow(row);
    }
  };
  return el(
    "button",
    { class: `card ${row.fate}${isVeiled(row) ? " veiled" : ""}`, "data-key": row.id, onclick },
    row.media.length > 0 && thumbnail(row),
    el(
      "span",
      { class: "about" },
      line(el("span", { class: "dot" }, capital(row.fate)), isSmall && el("strong", {}, score(row.scores[statistic]))),
      el("span", { class: "veil" }, "Has not passed the safety filter. Click to show."),
      words && el("span", { class: "words" }, words),
      !isSmall && row.fate !== "kept" && el("span", { class: "words reason" }, reason(row)),
      !(isSmall && words) && el("span", { class: "faint clipped" }, where),
      !isSmall && state.run.statistics.slice(0, 6).map(scoreLine),
    ),
  );
}

function player(row, place) {
  if (SNAPSHOT) return thumbnail(row);
  const isVideo = row.media[place].is_video;
  const frame = el("div", { class: "frame" }, message(isVideo ? "cutting the clip…" : "loading…"));
  const show = (src) => {
    if (!frame.isConnected) return URL.revokeObjectURL(src);
    const onerror = () => fill(frame, message("this browser cannot play H.264"));
    const shown = isVideo
      ? el("video", { src, controls: "", autoplay: "", loop: "", onerror })
      : el("img", { src, alt: "" });
    shown.muted = true;
    fill(frame, shown);
    byId("dialog").addEventListener("close", () => URL.revokeObjectURL(src), { once: true });
  };
  blobUrl(`${isVideo ? "clip" : "picture"}/${row.id}/${place}`).then(show, (error) =>
    fill(frame, message(error.message)),
  );
  return frame;
}

function timeline(row, cuts) {
  const [start, end] = [cuts[0].seconds[0], Math.max(...cuts.map((cut) => cut.seconds[1]))];
  const share = (seconds) => `${(100 * seconds) / (end - start)}%`;
  const piece = ({ id, fate, seconds: [from, to] }) => {
    const title = `${clock(from)} to ${clock(to)}, ${fate}`;
    const style = `left: ${share(from - start)}; width: ${share(to - from)}`;
    const onclick = () => ask("row", { row: id }).then(showRow, trouble);
    return el("button", {
      class: fate,
      style,
      title,
      "aria-label": title,
      "aria-current": id === row.id,
      "data-key": id,
      onclick,
    });
  };
  const legend = [clock(start), `${counted(cuts.length, "clip")} from this source`, clock(end)];
  return el(
    "div",
    {},
    el("div", { class: "timeline", role: "group", "aria-label": "The clips of this source" }, cuts.map(piece)),
    el(
      "div",
      { class: "line faint" },
      legend.map((text) => el("span", {}, text)),
    ),
  );
}

async function showRow(row) {
  const cuts = row.seconds && !SNAPSHOT ? await ask("timeline", { row: row.id }).catch(trouble) : null;
  const reveal = () => (revealed.add(row.id), showRow(row));
  const isHidden = isVeiled(row);
  const veil = el(
    "div",
    { class: "frame" },
    el("button", { onclick: reveal }, "It has not passed the safety filter. Show it"),
  );
  const media = () => (SNAPSHOT ? row.media.slice(0, 1) : row.media).map((_, place) => player(row, place));
  const facts = [
    ["Caption", !isHidden && row.words.caption],
    ["Text", !isHidden && row.words.text],
    [capital(row.fate), reason(row)],
    ["Source", row.words.source],
    ["Span", row.seconds?.map(clock).join(" to ")],
    ...state.run.statistics.map(({ bounds }, it) => [
      bounds.statistic,
      score(row.scores[it], (value) => Number(value.toPrecision(7))),
    ]),
  ];
  const terms = facts
    .filter(([, value]) => value)
    .flatMap(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]);
  showDialog(
    `${fileName(row)} · ${row.fate}`,
    isHidden ? veil : media(),
    cuts?.length && timeline(row, cuts),
    el("dl", {}, terms),
  );
}

byId("dialog").addEventListener("close", () => fill(byId("dialog-body")));
byId("dialog").addEventListener("click", ({ target, clientX: x, clientY: y }) => {
  const { left, right, top, bottom } = target.getBoundingClientRect();
  if (target === byId("dialog") && (x < left || x > right || y < top || y > bottom)) target.close();
});
