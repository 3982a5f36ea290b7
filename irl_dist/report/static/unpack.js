// Reads what packing.py wrote.

const ARRAYS = { uint8: Uint8Array, uint16: Uint16Array, int16: Int16Array, int32: Int32Array, float32: Float32Array };

/** Replaces every packed entry of a tree by its content. */
async function unpack(tree) {
  if (tree === null || typeof tree !== "object") return tree;
  if (tree.packed) return unpackEntry(tree);
  await Promise.all(Object.keys(tree).map(async (key) => (tree[key] = await unpack(tree[key]))));
  return tree;
}

async function unpackEntry({ packed, bytes, columns, rows }) {
  const text = atob(bytes);
  const deflated = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) deflated[at] = text.charCodeAt(at);
  const content = new Response(new Response(deflated).body.pipeThrough(new DecompressionStream("deflate")));
  if (packed === "json") return content.json();
  const planes = new Uint8Array(await content.arrayBuffer());
  const size = ARRAYS[packed].BYTES_PER_ELEMENT;
  const count = planes.length / size;
  const joined = new Uint8Array(planes.length);
  for (let plane = 0; plane < size; plane++) {
    for (let at = 0; at < count; at++) joined[at * size + plane] = planes[plane * count + at];
  }
  const array = new ARRAYS[packed](joined.buffer);
  return columns ? columns.map((column) => array.subarray(column * rows, (column + 1) * rows)) : array;
}

/** 0, followed by the running totals. */
function totals(steps, scale = 1) {
  const sums = new Float64Array(steps.length + 1);
  steps.forEach((step, at) => (sums[at + 1] = sums[at] + step * scale));
  return sums;
}
