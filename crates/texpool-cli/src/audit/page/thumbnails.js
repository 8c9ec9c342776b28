// Thumbnails are opaque BC1, and are decoded only when they are shown.

function thumbnailOf(texture) {
  const [width, height, base64] = texture.first.thumbnail;
  const blocks = new DataView(Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0)).buffer);
  const [image, across] = [new ImageData(width, height), Math.ceil(width / 4)];
  const toRgb = (colour) => [(colour >> 11) / 31, ((colour >> 5) & 63) / 63, (colour & 31) / 31];
  for (let block = 0; block < blocks.byteLength / 8; block++) {
    const ends = [0, 2].map((at) => blocks.getUint16(8 * block + at, true));
    const [first, second] = ends.map(toRgb);
    const shares = ends[0] > ends[1] ? [0, 1, 1 / 3, 2 / 3] : [0, 1, 1 / 2, 1 / 2];
    const colours = shares.map((share) => [
      ...first.map((value, at) => 255 * (value + share * (second[at] - value))),
      255,
    ]);
    const indices = blocks.getUint32(8 * block + 4, true);
    for (let texel = 0; texel < 16; texel++) {
      const [x, y] = [4 * (block % across) + (texel & 3), 4 * Math.floor(block / across) + (texel >> 2)];
      if (x < width && y < height)
        image.data.set(colours[(indices >>> (2 * texel)) & 3], 4 * (y * width + x));
    }
  }
  const canvas = element("canvas", { width, height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}
