// Round numbers and round times, and their labels.

const [MINUTE, HOUR, DAY] = [60, 3600, 86400];
const [MONTH, YEAR] = [30 * DAY, 365 * DAY];
const CLOCK_STEPS = [
  ...[1, 2, 5, 15, 30],
  ...[1, 2, 5, 15, 30].map((minutes) => minutes * MINUTE),
  ...[1, 2, 3, 6, 12].map((hours) => hours * HOUR),
  ...[1, 2, 7, 14].map((days) => days * DAY),
];
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

/** A number without the noise that binary fractions leave in its last digits. */
function short(value, digits = 12) {
  const rounded = Number(value.toPrecision(digits));
  return Math.abs(rounded) < 1e10 ? String(rounded) : rounded.toExponential();
}

function duration(seconds) {
  const units = [[DAY, "days"], [HOUR, "h"], [MINUTE, "min"]];
  const [size, unit] = units.find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${short(seconds / size, seconds < 100 * size ? 2 : 3)} ${unit}`;
}

/** The smallest of 1, 2, 5, 10, 20... that is at least `least`. */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

function multiples(step, low, high) {
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, n) => (first + n) * step);
}

/** Shows times as timescale.py does: as dates, as times of day, or as seconds. */
class Clock {
  constructor(style, offsets) {
    this.style = style;
    this.offsets = offsets;
  }

  offset(time) {
    return (this.offsets.findLast(([since]) => since <= time) ?? this.offsets[0])[1];
  }

  /** A date whose UTC parts are the local ones, or null if the time is only a number. */
  local(time) {
    const date = new Date(Math.round((time + this.offset(time)) * 1000));
    const year = date.getUTCFullYear();
    return this.style !== "seconds" && year > 0 && year < 10000 ? date : null;
  }

  label(time) {
    const text = this.local(time)?.toISOString().replace("T", " ").replace(/\.?0*Z/, "");
    return text?.slice(this.style === "clock" ? 11 : 0) ?? `${short(time)} s`;
  }

  /** At most about `count` pairs of a time and its label. */
  ticks(from, to, count) {
    const least = (to - from) / count;
    if (!this.local(from) || !this.local(to)) {
      return multiples(roundStep(least), from, to).map((time) => [time, `${short(time)} s`]);
    }
    const step = least < 1 ? roundStep(least) : CLOCK_STEPS.find((each) => each >= least);
    const locals = step
      ? multiples(step, from + this.offset(from), to + this.offset(to))
      : this.monthStarts(from, to, least);
    return locals
      .map((local) => local - this.offset(local - this.offset(local)))
      .filter((time) => from <= time && time <= to)
      .map((time) => [time, this.tickLabel(time, step ?? MONTH)]);
  }

  monthStarts(from, to, least) {
    const years = Math.ceil(roundStep(least / YEAR));
    const step = [1, 2, 3, 6].find((months) => months * MONTH >= least) ?? 12 * years;
    const month = (date) => 12 * date.getUTCFullYear() + date.getUTCMonth();
    return multiples(step, month(this.local(from)), month(this.local(to))).map(
      (months) => new Date(0).setUTCFullYear(0, months) / 1000,
    );
  }

  tickLabel(time, step) {
    const date = this.local(time);
    const [month, clock] = [MONTHS[date.getUTCMonth()], date.toISOString().slice(11, 23)];
    if (step >= MONTH) return `${month} ${date.getUTCFullYear()}`;
    if (this.style === "date" && clock === "00:00:00.000") return `${date.getUTCDate()} ${month}`;
    return clock.slice(0, step >= MINUTE ? 5 : step >= 1 ? 8 : step >= 0.1 ? 10 : 12);
  }
}
