// What both plots draw with: a canvas in the page's colours, and the marks of a repair.

const MARK = 3.5; // A mark's radius. Like every length here, it is in CSS pixels.
const SNAP = 14; // A pointer this close to a repair means that repair.
const MOST_MARKS = 500; // More are drawn as dots, which are quicker and cover less.

class Pen {
  constructor(canvas) {
    const [ratio, style] = [devicePixelRatio, getComputedStyle(canvas)];
    [this.width, this.height] = [canvas.clientWidth, canvas.clientHeight];
    [canvas.width, canvas.height] = [this.width * ratio, this.height * ratio];
    const known = {};
    this.colour = (name) => (known[name] ??= style.getPropertyValue(`--${name}`));
    this.context = canvas.getContext("2d");
    this.context.scale(ratio, ratio);
    this.context.font = `12px ${style.fontFamily}`;
    this.context.lineCap = this.context.lineJoin = "round";
  }

  /** `trace` is handed the context, to lay out a path. */
  stroke(colour, width, trace) {
    const context = this.context;
    context.beginPath();
    trace(context);
    [context.strokeStyle, context.lineWidth] = [this.colour(colour), width];
    context.stroke();
  }

  line(colour, x0, y0, x1, y1) {
    this.stroke(colour, 1, (path) => (path.moveTo(x0, y0), path.lineTo(x1, y1)));
  }

  box(colour, left, top, right, bottom) {
    this.context.fillStyle = this.colour(colour);
    this.context.fillRect(left, top, right - left, bottom - top);
  }

  measure(text) {
    return this.context.measureText(text).width;
  }

  text(colour, text, x, y, align = "left") {
    Object.assign(this.context, { fillStyle: this.colour(colour), textAlign: align });
    this.context.fillText(text, x, y + 4);
  }

  ring(colour, x, y, radius) {
    this.stroke(colour, 2, (path) => path.arc(x, y, radius, 0, 2 * Math.PI));
  }

  /**
   * Each mark is `{x, y, withheld, beyond}`. One whose raw value is off the plot has the angle
   * towards it in `beyond`, and becomes an arrowhead. Marks that would coincide are drawn once.
   */
  marks(marks) {
    const spot = ({ x, y }) => (x >> 1) * 0x10000 + (y >> 1);
    const distinct = new Map();
    for (const mark of marks) distinct.set(spot(mark), mark);
    const context = this.context;
    context.strokeStyle = context.fillStyle = this.colour("repaired");
    context.lineWidth = 1.5;
    for (const { x, y, withheld, beyond } of distinct.values()) {
      context.beginPath();
      if (beyond !== undefined) {
        for (const turn of [0, 2.25, -2.25]) {
          context.lineTo(x + 6 * Math.cos(beyond + turn), y + 6 * Math.sin(beyond + turn));
        }
        context.fill();
      } else if (distinct.size > MOST_MARKS) {
        context.fillRect(x - 1, y - 1, 2, 2);
      } else if (withheld) {
        for (const side of [-MARK, MARK]) {
          context.moveTo(x - MARK, y - side);
          context.lineTo(x + MARK, y + side);
        }
        context.stroke();
      } else {
        context.arc(x, y, MARK, 0, 2 * Math.PI);
        context.stroke();
      }
    }
  }
}

/** The index of the mark that a pointer at (x, y) is on, if there is one. */
function snap(marks, x, y) {
  let [best, least] = [undefined, SNAP];
  for (const mark of marks) {
    const distance = Math.hypot(mark.x - x, mark.y - y);
    if (distance < least) [best, least] = [mark.index, distance];
  }
  return best;
}

/** The lowest and highest of `values` from `first` up to `end`. NaN is skipped. */
function extent(values, first = 0, end = values.length) {
  let [low, high] = [Infinity, -Infinity];
  for (let i = first; i < end; i++) {
    if (values[i] < low) low = values[i];
    if (values[i] > high) high = values[i];
  }
  return [low, high];
}
