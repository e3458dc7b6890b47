// One statistic's chart. Its x axis counts bins, which need not be equally wide.

const CHART_HEIGHT = 112;
// From the top of a bar down.
const LAYERS = ["failed", "dropped", "unknown", "kept"];

class Histogram {
  constructor(parent, isWhole) {
    Object.assign(this, { isWhole, edges: [0, 1] });
    const axis = { stroke: () => colour("faint"), font: "11px system-ui, sans-serif", ticks: { show: false }, gap: 4 };
    const bars = uPlot.paths.bars({ size: [0.86, Infinity] });
    const options = {
      width: parent.clientWidth || 300,
      height: CHART_HEIGHT,
      padding: [14, 12, 0, 0],
      cursor: { show: false },
      legend: { show: false },
      scales: { x: { time: false, range: () => [0, this.bins] }, y: { range: (_, __, most) => [0, most || 1] } },
      series: [
        {},
        ...LAYERS.map((fate) => ({ paths: bars, fill: () => colour(fate), width: 0, points: { show: false } })),
      ],
      axes: [
        {
          ...axis,
          size: 20,
          grid: { show: false },
          splits: () => this.ticks().map((value) => this.position(value)),
          values: () => this.ticks().map(short),
        },
        {
          ...axis,
          size: 38,
          space: 26,
          incrs: [...Array(10).keys()].flatMap((power) => [1, 2, 5].map((it) => it * 10 ** power)),
          grid: { stroke: () => colour("line"), width: 1 },
          values: (_, counts) => counts.map((it) => (it ? it.toLocaleString("en", { notation: "compact" }) : "")),
        },
      ],
    };
    this.plot = new uPlot(options, [[], [], [], [], []], parent);
    this.watch = new ResizeObserver(
      () => parent.clientWidth && this.plot.setSize({ width: parent.clientWidth, height: CHART_HEIGHT }),
    );
    this.watch.observe(parent);
  }

  get bins() {
    return this.edges.length - 1;
  }

  draw({ edges, counts }) {
    this.edges = edges;
    const height = (bin, layer) => LAYERS.slice(layer).reduce((sum, fate) => sum + bin[FATES.indexOf(fate)], 0);
    const upTo = (layer) => counts.map((bin) => (bin[FATES.indexOf(LAYERS[layer])] ? height(bin, layer) : null));
    this.plot.setData([counts.map((_, bin) => bin + 0.5), ...LAYERS.map((_, layer) => upTo(layer))]);
  }

  position(value) {
    const bin = this.edges.findLastIndex((edge) => edge <= value);
    if (bin < 0 || bin >= this.bins) return Math.max(bin, 0);
    return bin + (value - this.edges[bin]) / (this.edges[bin + 1] - this.edges[bin]);
  }

  // A round number within `slack` bins of a position.
  value(position, slack = 0.1) {
    const bin = Math.min(Math.max(Math.floor(position), 0), this.bins - 1);
    const width = this.edges[bin + 1] - this.edges[bin];
    const unit = Math.max(10 ** Math.floor(Math.log10(2 * slack * width)), this.isWhole ? 1 : 0);
    return Number((Math.round((this.edges[bin] + (position - bin) * width) / unit) * unit).toPrecision(12));
  }

  // The roundest numbers that have room.
  ticks() {
    const [low, high, room] = [this.edges[0], this.edges.at(-1), this.bins / 8];
    const chosen = [];
    const top = Math.ceil(Math.log10(Math.max(Math.abs(low), Math.abs(high), 1e-9)));
    const isEven = this.edges[1] - low > 0.99 * (high - this.edges.at(-2));
    const units = [...Array(12).keys()].flatMap((less) => [1, 0.5, 0.2].map((it) => it * 10 ** (top - less)));
    const usable = units.filter((unit) => !this.isWhole || unit >= 1);
    const step = usable.findLast((unit) => unit >= (high - low) / 7) ?? high;
    const even = [...Array(9).keys()].map((it) => (Math.ceil(low / step) + it) * step);
    const powers = [0, 1, 2].flatMap((kind) => usable.filter((_, place) => place % 3 === kind));
    const candidates = isEven ? even : [0, ...powers, ...[1, 3, 5, 7].map((it) => this.value(it * room, 2))];
    for (const value of candidates.filter((it) => low <= it && it <= high)) {
      if (chosen.every((other) => Math.abs(this.position(other) - this.position(value)) >= room)) chosen.push(value);
    }
    return chosen.sort((a, b) => a - b);
  }

  destroy() {
    this.watch.disconnect();
    this.plot.destroy();
  }
}
