// One field's readings, in time order, as packing.py wrote them.

/** The first index from which `values` are at least `value`. */
function lowerBound(values, value) {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

class Trace {
  static async unpack(base64) {
    const text = atob(base64);
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    return new Trace(await new Response(stream).json());
  }

  /** `raw` and `cleaned` have one column, or latitude and longitude. NaN is no value. */
  constructor({ style, offsets, start, steps, gap, raw, repaired, ordinals, cleaned, reasons }) {
    let microseconds = 0;
    this.times = new Float64Array(steps).map((step) => start + (microseconds += step) / 1e6);
    this.length = steps.length;
    this.clock = new Clock(style, offsets);
    this.gap = gap;
    this.raw = raw.map((column) => new Float64Array(column.map((value) => value ?? NaN)));
    this.cleaned = this.raw.map((column) => column.slice());
    cleaned.forEach((column, axis) => {
      column.forEach((value, n) => (this.cleaned[axis][repaired[n]] = value ?? NaN));
    });
    this.repaired = repaired;
    this.ordinals = ordinals;
    this.reasons = reasons;
  }

  isWithheld(i) {
    return Number.isNaN(this.cleaned[0][i]);
  }

  followsGap(i) {
    return this.times[i] - this.times[i - 1] > this.gap;
  }

  indexNear(time) {
    const after = Math.min(lowerBound(this.times, time), this.length - 1);
    return after && time - this.times[after - 1] < this.times[after] - time ? after - 1 : after;
  }

  /** Thinning may have dropped that very repair, and then its neighbour will do. */
  indexOfRepair(ordinal, time) {
    return this.repaired[this.ordinals.indexOf(ordinal)] ?? this.indexNear(time);
  }

  /** The repairs among the readings from `first` up to `end`. */
  repairsIn(first, end) {
    return this.repaired.slice(lowerBound(this.repaired, first), lowerBound(this.repaired, end));
  }

  describe(i) {
    const say = (columns, otherwise) =>
      Number.isNaN(columns[0][i]) ? otherwise : columns.map((each) => short(each[i])).join(", ");
    const [time, n] = [this.clock.label(this.times[i]), lowerBound(this.repaired, i)];
    if (this.repaired[n] !== i) return `${time}: ${say(this.raw)}`;
    const change = `${say(this.raw, "no value")} → ${say(this.cleaned, "withheld")}`;
    return `${time}: ${change} (${this.reasons[n]})`;
  }
}
