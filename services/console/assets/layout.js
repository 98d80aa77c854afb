// Lays a graph out in columns from left to right, in time about linear in its size.

export const size = { width: 196, height: 50, across: 52, down: 14, margin: 24 };

const laneHeight = 2;
const mostLanes = 20_000;
const sweeps = 6;

/** Gives each node the column after its furthest input's. An edge that closes a cycle is ignored. */
function rank(boxes) {
  const visit = (box) => {
    if (box.column === undefined) {
      box.column = -1;
      box.column = box.inputs.reduce((column, input) => Math.max(column, visit(input) + 1), 0);
    }
    return box.column;
  };
  const last = boxes.reduce((column, box) => Math.max(column, visit(box)), 0);
  for (const box of boxes) if (box.last) box.column = last;
}

/** Joins neighbouring columns. Edges that pass a column share a lane through it for each node that they leave. */
function connect(boxes) {
  const lanes = [];
  for (const box of boxes) {
    for (const input of box.inputs) {
      let from = input;
      while (from.column < box.column - 1 && (from.lane || lanes.length < mostLanes)) {
        if (!from.lane) {
          from.lane = { column: from.column + 1, height: laneHeight, left: [from], right: [] };
          from.right.push(from.lane);
          lanes.push(from.lane);
        }
        from = from.lane;
      }
      from.right.push(box);
      box.left.push(from);
    }
  }
  return lanes;
}

/** Sorts a column by the wished middles, and moves each as little as keeps them apart, by pooling those that collide. */
function settle(column) {
  column.sort((a, b) => a.wish - b.wish);
  const pools = [];
  let offset = 0;
  for (const box of column) {
    box.offset = offset + box.height / 2;
    offset += box.height + size.down;
    const pool = { sum: box.wish - box.offset, count: 1 };
    while (pools.length && pools.at(-1).sum / pools.at(-1).count > pool.sum / pool.count) {
      const above = pools.pop();
      pool.sum += above.sum;
      pool.count += above.count;
    }
    pools.push(pool);
  }
  let i = 0;
  for (const { sum, count } of pools) {
    for (const end = i + count; i < end; i++) column[i].y = sum / count + column[i].offset;
  }
}

function arrange(all) {
  const columns = [];
  for (const box of all) (columns[box.column] ??= []).push(box);
  const pull = (order, side) => order.forEach((column) => {
    for (const box of column) {
      const placed = box[side].filter((other) => other.y !== undefined);
      box.wish = placed.length ? placed.reduce((sum, other) => sum + other.y, 0) / placed.length : (box.y ?? 0);
    }
    settle(column);
  });
  for (let i = 0; i < sweeps; i++) {
    pull(columns, "left");
    pull(columns.filter(Boolean).reverse(), "right");
  }
  pull(columns, "left");
}

function path(from, to) {
  const stops = [from];
  while (!to.left.includes(stops.at(-1))) stops.push(stops.at(-1).lane);
  let [x, y] = [from.x + size.width, from.y];
  let d = `M${x} ${y}`;
  for (const stop of [...stops.slice(1), to]) {
    const bend = size.across / 2;
    d += `C${x + bend} ${y} ${stop.x - bend} ${stop.y} ${stop.x} ${stop.y}`;
    [x, y] = [stop.x + size.width, stop.y];
    if (stop !== to) d += `H${x}`;
  }
  return d;
}

/**
 * Places nodes of {id, inputs, last, height}; inputs that are not among them are left out. Nodes with no edges fill rows
 * of about the given width, below the others. A box's y is its middle.
 */
export function layout(nodes, width) {
  const boxes = new Map(nodes.map(({ id, last, height }) => [id, { id, last, height, left: [], right: [] }]));
  for (const node of nodes) boxes.get(node.id).inputs = node.inputs.map((id) => boxes.get(id)).filter(Boolean);
  const linked = new Set([...boxes.values()].flatMap((box) => (box.inputs.length ? [...box.inputs, box] : [])));
  rank([...linked]);
  const all = [...linked, ...connect(linked)];
  arrange(all);
  const top = all.reduce((y, box) => Math.min(y, box.y - box.height / 2), Infinity);
  for (const box of all) box.y = Math.round(box.y - top + size.margin);

  const bottom = () => all.reduce((y, box) => Math.max(y, box.y + box.height / 2), 0) + size.margin;
  const step = size.width + size.across;
  const perRow = Math.max(Math.floor((width - 2 * size.margin + size.across) / step), 1);
  const loose = [...boxes.values()].filter((box) => !linked.has(box));
  for (let [i, below] = [0, bottom()]; i < loose.length; i += perRow) {
    const row = loose.slice(i, i + perRow);
    all.push(...row.map((box, column) => Object.assign(box, { column, y: below + box.height / 2 })));
    below += Math.max(...row.map((box) => box.height)) + size.down;
  }
  for (const box of all) box.x = size.margin + box.column * step;
  return {
    boxes,
    edges: [...linked].flatMap((to) => to.inputs.map((from) => ({ from: from.id, to: to.id, d: path(from, to) }))),
    width: all.reduce((x, box) => Math.max(x, box.x), 0) + size.width + size.margin,
    height: bottom(),
  };
}
