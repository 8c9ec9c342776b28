// A table that sorts all of its rows and shows a page of them, and the columns of each list.

const PAGE_ROWS = 100;
const LISTED_COPIES = 8;
const collator = new Intl.Collator("en-GB", { numeric: true });

const textColumn = (title, key, show) => ({ title, key, show: show ?? key, className: "" });
const nameColumn = (title, key, show) => ({ ...textColumn(title, key, show), className: "name" });
const numberColumn = (title, key, show) => ({
  title,
  key,
  show: show ?? ((row) => formatCount(key(row))),
  className: "number",
});
const bytesColumn = (title) => ({
  ...numberColumn(
    title,
    (row) => row.bytes,
    (row) => formatBytes(row.bytes),
  ),
  isFirstOrder: true,
});

// Each list makes its rows from the textures and broken files that match the search.
function defineLists(chooseFile) {
  const fileLink = (file) =>
    element("button", { onclick: () => chooseFile(file), title: "Show only this file" }, file.path);
  const picture = (of) => ({ title: "", show: (row) => thumbnailOf(of(row)), className: "picture" });
  const place = (of) => [
    nameColumn(
      "File",
      (row) => of(row).file.path,
      (row) => fileLink(of(row).file),
    ),
    nameColumn("Name", (row) => of(row).name),
  ];
  const shape = (of) => [
    numberColumn(
      "Size",
      (row) => of(row).width * of(row).height,
      (row) => {
        const { width, height, layers } = of(row);
        return `${width}×${height}${layers > 1 ? `×${layers}` : ""}`;
      },
    ),
    numberColumn("Mips", (row) => of(row).mips),
    textColumn("Format", (row) => of(row).format),
  ];
  const count = numberColumn("Textures", (row) => row.members.length);
  const [itself, itsTexture] = [(row) => row, (row) => row.texture];
  const listCopies = ({ texture: { copies } }) => {
    const more =
      copies.length > LISTED_COPIES ? [`and ${formatCount(copies.length - LISTED_COPIES)} more`] : [];
    return [...copies.slice(0, LISTED_COPIES).map(fullName), ...more].join("\n");
  };
  const duplicates = (textures) =>
    [...new Set(textures.map(({ first }) => first))]
      .filter(({ copies }) => copies)
      .map((texture) => ({ texture, bytes: texture.bytes * (texture.copies.length - 1) }));
  return [
    {
      title: "Waste",
      rows: ({ textures }) => textures.flatMap(({ waste }) => waste),
      columns: [
        picture(itsTexture),
        ...place(itsTexture),
        ...shape(itsTexture),
        bytesColumn("At stake"),
        textColumn(
          "Waste",
          (row) => row.label,
          (row) => element("span", {}, `${row.label}\n`, element("small", {}, row.remedy)),
        ),
      ],
    },
    {
      title: "Duplicates",
      rows: ({ textures }) => duplicates(textures),
      columns: [
        picture(itsTexture),
        nameColumn("Textures", (row) => fullName(row.texture), listCopies),
        ...shape(itsTexture),
        numberColumn("Copies", (row) => row.texture.copies.length),
        bytesColumn("Sharing saves"),
      ],
    },
    {
      title: "Textures",
      rows: ({ textures }) => textures,
      columns: [
        picture(itself),
        ...place(itself),
        ...shape(itself),
        bytesColumn("On a device"),
        textColumn("Notes", (row) => row.notes),
      ],
    },
    {
      title: "Files",
      rows: ({ files }) => files,
      columns: [
        nameColumn(
          "File",
          (row) => row.key.path,
          (row) => fileLink(row.key),
        ),
        count,
        bytesColumn("On a device"),
      ],
    },
    {
      title: "Formats",
      rows: ({ textures }) => groupBy(textures, "format"),
      columns: [textColumn("Format", (row) => row.key), count, bytesColumn("On a device")],
    },
    {
      title: "Broken",
      rows: ({ broken }) => broken,
      columns: [
        nameColumn("File", (row) => row.file),
        nameColumn("Name", (row) => row.name),
        textColumn("Cause", (row) => row.error),
      ],
    },
  ];
}

class Table {
  constructor(table, previous, next, status) {
    Object.assign(this, { table, previous, next, status });
    previous.onclick = () => this.turnTo(this.start - PAGE_ROWS);
    next.onclick = () => this.turnTo(this.start + PAGE_ROWS);
  }

  // `list` remembers its order.
  show(list, rows) {
    list.order ??= { column: list.columns.find((column) => column.isFirstOrder) ?? list.columns[0] };
    const { column, isReversed = false } = list.order;
    const isNumber = column.className === "number";
    const compare = isNumber ? (a, b) => b - a : collator.compare;
    const keyed = rows.map((row) => [column.key(row), row]);
    keyed.sort(([a], [b]) => (a === b ? 0 : isReversed ? compare(b, a) : compare(a, b)));
    Object.assign(this, { list, rows: keyed.map(([, row]) => row) });

    const heading = (other, index) => {
      const onclick = () => {
        list.order = { column: other, isReversed: other === column && !isReversed };
        this.show(list, rows);
        this.table.tHead.rows[0].cells[index].firstChild.focus();
      };
      const ariaSort = other !== column ? null : isNumber === isReversed ? "ascending" : "descending";
      return element(
        "th",
        { className: other.className, ariaSort },
        other.key ? element("button", { onclick }, other.title) : "",
      );
    };
    this.table.tHead.replaceChildren(element("tr", {}, ...list.columns.map(heading)));
    this.turnTo(0);
  }

  turnTo(start) {
    const [count, end] = [this.rows.length, Math.min(start + PAGE_ROWS, this.rows.length)];
    const cells = (row) =>
      this.list.columns.map(({ className, show }) => element("td", { className }, show(row)));
    this.table.tBodies[0].replaceChildren(
      ...this.rows.slice(start, end).map((row) => element("tr", {}, ...cells(row))),
    );
    this.status.textContent = count
      ? `${formatCount(start + 1)} to ${formatCount(end)} of ${formatCount(count)}`
      : "None";
    [this.start, this.previous.disabled, this.next.disabled] = [start, start === 0, end === count];
    if (this.table.getBoundingClientRect().top < 0) this.table.scrollIntoView();
  }
}
