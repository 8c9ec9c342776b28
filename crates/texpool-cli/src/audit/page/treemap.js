// Area is device bytes: a box for each file, and in it a cell for each texture.

const LEAST_CELL_AREA = 12;
const LEAST_THUMBNAIL_SIDE = 20;
const LABEL_HEIGHT = 16;

// Lays `items`, which have the most bytes first, out in rows that keep them near to square. Those too
// small to see share one last box, so the work depends on the area and not on their number.
function squarify(items, { x, y, width, height }) {
  const [boxes, scale] = [[], (width * height) / sumOfBytes(items)];
  let start = 0;
  while (start < items.length && (start === 0 || items[start].bytes * scale >= LEAST_CELL_AREA)) {
    const side = Math.min(width, height);
    const worstAspect = (area, last) => {
      const depthSquared = (area / side) ** 2;
      return Math.max(
        (items[start].bytes * scale) / depthSquared,
        depthSquared / (items[last].bytes * scale),
      );
    };
    let [end, area] = [start + 1, items[start].bytes * scale];
    while (
      end < items.length &&
      worstAspect(area + items[end].bytes * scale, end) <= worstAspect(area, end - 1)
    ) {
      area += items[end++].bytes * scale;
    }
    const [depth, isColumn] = [area / side, width >= height];
    let along = 0;
    for (const item of items.slice(start, end)) {
      const length = (item.bytes * scale) / depth;
      const box = isColumn
        ? { x, y: y + along, width: depth, height: length }
        : { x: x + along, y, width: length, height: depth };
      boxes.push({ item, ...box });
      along += length;
    }
    if (isColumn) [x, width] = [x + depth, width - depth];
    else [y, height] = [y + depth, height - depth];
    start = end;
  }
  if (start < items.length) boxes.push({ rest: items.slice(start), x, y, width, height });
  return boxes;
}

class Treemap {
  constructor(canvas, colourOf) {
    Object.assign(this, { canvas, colourOf, context: canvas.getContext("2d"), cells: [] });
  }

  // `files` are textures grouped by file.
  draw(files) {
    const { canvas, context } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = "11px system-ui, sans-serif";
    this.cells = [];
    for (const box of squarify(files, { x: 0, y: 0, width, height })) {
      if (box.rest) this.drawRest(box, null, "smaller files");
      else this.drawFile(box);
    }
  }

  drawFile(box) {
    const { key: file, members, bytes } = box.item;
    const gap = Math.min(box.width, box.height) > 12 ? 1 : 0.25;
    const inner = {
      x: box.x + gap,
      y: box.y + gap,
      width: box.width - 2 * gap,
      height: box.height - 2 * gap,
    };
    if (inner.width > 60 && inner.height > 3 * LABEL_HEIGHT) {
      const label = { ...inner, height: LABEL_HEIGHT };
      this.fill(label, "#2b3240");
      this.write(label, `${file.path.split(/[\\/]/).pop()}  ${formatBytes(bytes)}`);
      this.cells.push({ ...label, file, tip: () => `${file.path}\n${formatBytes(bytes)}` });
      [inner.y, inner.height] = [inner.y + LABEL_HEIGHT, inner.height - LABEL_HEIGHT];
    }
    for (const cell of squarify(mostBytesFirst(members), inner)) {
      if (cell.rest) this.drawRest(cell, file, `smaller textures of ${file.path}`);
      else this.drawTexture(cell, file);
    }
  }

  drawTexture(cell, file) {
    const { item: texture, x, y, width, height } = cell;
    const gap = Math.min(width, height) > 6 ? 0.5 : 0;
    this.fill({ x, y, width: width - gap, height: height - gap }, this.colourOf(texture.format));
    if (Math.min(width, height) >= LEAST_THUMBNAIL_SIDE) {
      this.context.drawImage(thumbnailOf(texture), x + 2, y + 2, width - 4 - gap, height - 4 - gap);
    }
    const facts = () => `${texture.width}×${texture.height} ${texture.format}, ${formatBytes(texture.bytes)}`;
    this.cells.push({ ...cell, file, tip: () => `${fullName(texture)}\n${facts()}\n${texture.notes}` });
  }

  drawRest(box, file, what) {
    const tip = () => `${formatCount(box.rest.length)} ${what}\n${formatBytes(sumOfBytes(box.rest))}`;
    this.fill(box, "#6b7585");
    if (box.width > 100 && box.height > LABEL_HEIGHT) this.write(box, tip().replace("\n", ", "));
    this.cells.push({ ...box, file, tip });
  }

  fill({ x, y, width, height }, colour) {
    this.context.fillStyle = colour;
    this.context.fillRect(x, y, width, height);
  }

  write({ x, y, width }, text) {
    const { context } = this;
    context.save();
    context.beginPath();
    context.rect(x, y, width - 2, LABEL_HEIGHT);
    context.clip();
    context.fillStyle = "#fff";
    context.fillText(text, x + 4, y + 12);
    context.restore();
  }

  cellAt({ offsetX, offsetY }) {
    return this.cells.find(
      ({ x, y, width, height }) =>
        offsetX >= x && offsetX < x + width && offsetY >= y && offsetY < y + height,
    );
  }
}
