// Joins the search, the treemap and the tables.

const FORMAT_COLOURS = [
  "#4e79a7",
  "#f28e2b",
  "#59a14f",
  "#e15759",
  "#b07aa1",
  "#76b7b2",
  "#edc948",
  "#9c755f",
];
const OTHER_COLOUR = "#bab0ac";

const byId = (id) => document.getElementById(id);
const pack = readPack(JSON.parse(byId("data").textContent));
const formats = groupBy(pack.textures, "format")
  .map(({ key }) => key)
  .slice(0, FORMAT_COLOURS.length);
const colourOf = (format) => FORMAT_COLOURS[formats.indexOf(format)] ?? OTHER_COLOUR;
const treemap = new Treemap(byId("treemap"), colourOf);
const table = new Table(document.querySelector("table"), byId("previous"), byId("next"), byId("rows"));
const lists = defineLists(chooseFile);
const view = { file: null, list: null, files: [] };

function chooseFile(file) {
  view.file = file;
  byId("tip").hidden = true;
  refresh();
}

function refresh() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const matches = (text) => words.every((word) => text.includes(word));
  const isInFile = (path) => !view.file || path === view.file.path;
  const textures = pack.textures.filter((texture) => isInFile(texture.file.path) && matches(texture.words));
  const broken = pack.broken.filter(
    (row) => isInFile(row.file) && matches(Object.values(row).join(" ").toLowerCase()),
  );
  view.files = groupBy(textures, "file");
  treemap.draw(view.files);
  byId("shown").textContent = `${formatCount(textures.length)} shown, ${formatBytes(sumOfBytes(textures))}`;
  Object.assign(byId("all-files"), { hidden: !view.file, textContent: `✕ ${view.file?.path}` });

  const rows = new Map(lists.map((list) => [list, list.rows({ textures, broken, files: view.files })]));
  const choose = (chosen) => {
    view.list = chosen;
    lists.forEach((list, index) => (tabs[index].ariaPressed = list === chosen));
    table.show(chosen, rows.get(chosen));
  };
  const tabs = lists.map((list) =>
    element(
      "button",
      { onclick: () => choose(list), name: list.title },
      `${list.title} (${formatCount(rows.get(list).length)})`,
    ),
  );
  byId("tabs").replaceChildren(...tabs);
  choose(view.list ?? lists.find((list) => rows.get(list).length > 0) ?? lists[0]);
}

function showTip(event) {
  const [cell, tip] = [treemap.cellAt(event), byId("tip")];
  tip.hidden = !cell;
  tip.textContent = cell?.tip().trim();
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - 380))}px`;
  tip.style.top = `${event.clientY + 14}px`;
}

function showTotals() {
  const totals = [
    ["On a device", formatBytes(sumOfBytes(pack.textures))],
    ["In duplicates", formatBytes(sumOfBytes(pack.textures.filter((texture) => texture.first !== texture)))],
    ["Textures", formatCount(pack.textures.length)],
    ["Files", formatCount(new Set(pack.textures.map(({ file }) => file)).size)],
    ["Broken", formatCount(pack.broken.length)],
  ];
  byId("totals").append(
    ...totals.map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value))),
  );
  byId("paths").textContent = pack.paths.length > 3 ? `${pack.paths.length} paths` : pack.paths.join(", ");
  const hasOthers = pack.textures.some(({ format }) => !formats.includes(format));
  for (const format of hasOthers ? [...formats, "others"] : formats) {
    byId("legend").append(
      element("span", {}, element("i", { style: `background: ${colourOf(format)}` }), format),
    );
  }
  byId("legend").append(element("span", {}, "Area is bytes on a device. Click to show one file."));
}

// Waits for a pause, so that typing stays quick in a large pack.
function afterPause(action) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, 120);
  };
}

byId("search").oninput = afterPause(refresh);
byId("all-files").onclick = () => chooseFile(null);
byId("treemap").onmousemove = showTip;
byId("treemap").onmouseleave = () => (byId("tip").hidden = true);
byId("treemap").onclick = (event) => chooseFile(treemap.cellAt(event)?.file ?? view.file);
addEventListener(
  "resize",
  afterPause(() => treemap.draw(view.files)),
);
showTotals();
refresh();
