// The pack, as objects that refer to each other.

function readPack(data) {
  const files = data.files.map((path) => ({ path }));
  const textures = data.textures.map(
    ([file, name, width, height, mips, layers, format, bytes, first, thumbnail]) => ({
      file: files[file],
      name,
      width,
      height,
      mips,
      layers,
      format,
      bytes,
      first,
      thumbnail,
      waste: [],
      copies: null,
    }),
  );
  for (const texture of textures) {
    texture.first = texture.first === null ? texture : textures[texture.first];
    if (texture.first !== texture) (texture.first.copies ??= [texture.first]).push(texture);
  }
  for (const [index, kind, bytes] of data.waste) {
    const [label, remedy] = data.kinds[kind];
    textures[index].waste.push({ texture: textures[index], label, remedy, bytes });
  }
  for (const texture of textures) {
    const labels = texture.waste.map(({ label }) => label);
    texture.notes = [...labels, ...(texture.first === texture ? [] : ["duplicate"])].join(", ");
    texture.words = `${texture.file.path} ${texture.name} ${texture.format} ${texture.notes}`.toLowerCase();
  }
  return { paths: data.paths, textures, broken: data.broken };
}

function sumOfBytes(items) {
  return items.reduce((sum, { bytes }) => sum + bytes, 0);
}

function mostBytesFirst(items) {
  return items.toSorted((a, b) => b.bytes - a.bytes);
}

// Textures by file or by format, with the most bytes first.
function groupBy(textures, field) {
  const groups = [...Map.groupBy(textures, (texture) => texture[field])];
  return mostBytesFirst(groups.map(([key, members]) => ({ key, members, bytes: sumOfBytes(members) })));
}

function formatBytes(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return power === 0 ? `${bytes} B` : `${(bytes / 1024 ** power).toFixed(1)} ${"KMGT"[power - 1]}iB`;
}

function formatCount(count) {
  return count.toLocaleString("en-GB");
}

function fullName(texture) {
  return texture.name ? `${texture.file.path}: ${texture.name}` : texture.file.path;
}

// A string among `children` becomes text, never markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
