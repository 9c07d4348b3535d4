// Sorts and filters the table of cases. Users' text reaches the page only as text nodes.
"use strict";

const { columns, rows, band } = JSON.parse(document.getElementById("table").textContent);
const [filter, outcome, more, shown] = ["filter", "status", "more", "shown"].map((id) => document.getElementById(id));
const [head, body] = ["#cases thead tr", "#cases tbody"].map((selector) => document.querySelector(selector));
const PAGE = 50;
const collator = new Intl.Collator("en", { numeric: true });
let ordered = rows;
let limit = PAGE;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function histogram(heights) {
  const steps = [...heights].map((height) => `V${9 - height}h1`).join("");
  const frame = { class: "histogram", viewBox: `0 0 ${heights.length} 9`, preserveAspectRatio: "none" };
  return shape("svg", frame, shape("path", { d: `M0 9${steps}V9z` }));
}

function interval([low, ratio, high]) {
  const x = (value) => 46.5 + 42 * Math.max(-1, Math.min(1, Math.log2(Math.max(value, 1e-9))));
  const [from, to] = (band ?? [1, 1]).map(x);
  // A ratio beyond the scale becomes an arrow, so that it is not read as 2x.
  const beyond = ratio > 2 ? "l-8 -5v10z" : ratio < 0.5 ? "l8 -5v10z" : null;
  return shape(
    "svg",
    { class: "interval", viewBox: "0 0 93 24" },
    shape("rect", { x: from, width: to - from, height: 24 }),
    shape("line", { class: "unchanged", x1: x(1), x2: x(1), y2: 24 }),
    shape("line", { x1: x(low), x2: x(high), y1: 12, y2: 12 }),
    beyond
      ? shape("path", { d: `M${ratio > 1 ? 93 : 0} 12${beyond}`, fill: "currentColor" })
      : shape("circle", { cx: x(ratio), cy: 12, r: 3 }),
  );
}

function classesOf(column) {
  return `${column.numeric ? "numeric" : ""} ${column.minor ? "minor" : ""}`;
}

function cellOf(cell, index) {
  const made = element("td", `${classesOf(columns[index])} ${cell?.tone ?? ""}`);
  if (!cell) return made;
  const text = element(index ? "span" : "button", "", cell.text);
  if (cell.small) text.append(element("small", "", cell.small));
  const picture = cell.histogram ? histogram(cell.histogram) : cell.interval && interval(cell.interval);
  made.append(picture ? element("div", "with-picture", picture, text) : text);
  if (cell.badge) made.append(element("span", `badge ${cell.badge[1]}`, cell.badge[0]));
  return made;
}

function detailsOf(row) {
  const list = element("dl");
  const add = (name, className, ...text) => list.append(element("dt", className, name), element("dd", className, ...text));
  const piece = (text, place) => (place % 2 ? element("code", "", text) : text);
  for (const [name, lines] of Object.entries(row.details)) {
    add(name, "", ...lines.flatMap((line) => ["\n", ...line.map(piece)]).slice(1));
  }
  row.cells.forEach((cell, index) => {
    // A phone hides these columns.
    if (cell && columns[index].minor) add(columns[index].title, "copy", [cell.text, cell.small].filter(Boolean).join(" / "));
  });
  const cell = element("td", "", list);
  cell.colSpan = [...head.children].filter((heading) => heading.offsetParent).length;
  return element("tr", "details", cell);
}

function lineOf(row) {
  const line = element("tr", "case", ...row.cells.map(cellOf));
  const button = line.querySelector("button");
  button.ariaExpanded = "false";
  line.addEventListener("click", () => {
    const isOpen = button.ariaExpanded === "true";
    button.ariaExpanded = String(!isOpen);
    if (isOpen) line.nextSibling.remove();
    else line.after(detailsOf(row));
  });
  row.line = line;
  return line;
}

function searchText(row) {
  const { Id, Parameters, Variables, Mode, Tags, Remarks } = row.details;
  const names = row.cells.filter((cell, index) => cell && !columns[index].numeric).map((cell) => cell.text);
  row.words ??= [...names, row.status, Id, Parameters, Variables, Mode, Tags, Remarks].flat(2).join(" ").toLowerCase();
  return row.words;
}

function draw() {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  const matching = ordered.filter(
    (row) => (!outcome.value || row.status === outcome.value) && words.every((word) => searchText(row).includes(word)),
  );
  body.replaceChildren(...matching.slice(0, limit).map(lineOf));
  const count = (number) => number.toLocaleString("en");
  const filtered = matching.length < rows.length ? ` that match, out of ${count(rows.length)}` : "";
  shown.textContent = `Showing ${count(body.children.length)} of ${count(matching.length)}${filtered}.`;
  more.hidden = matching.length <= limit;
}

function restart() {
  limit = PAGE;
  draw();
}

function sortBy(index) {
  const heading = head.children[index];
  const { numeric } = columns[index];
  const isDescending = heading.ariaSort ? heading.ariaSort === "ascending" : numeric;
  for (const other of head.children) other.removeAttribute("aria-sort");
  heading.ariaSort = isDescending ? "descending" : "ascending";
  ordered = [...rows].sort((first, second) => {
    const [a, b] = [first.cells[index], second.cells[index]];
    if (!a || !b) return !a - !b; // empty cells come last either way
    return (isDescending ? -1 : 1) * (numeric ? (a.sort ?? 0) - (b.sort ?? 0) : collator.compare(a.text, b.text));
  });
  restart();
}

function reveal(row) {
  const place = ordered.indexOf(row);
  outcome.value = "";
  // Building thousands of rows to reach one would stall the page.
  filter.value = place < 4 * PAGE ? "" : row.details.Id[0][0];
  limit = filter.value ? rows.length : Math.max(PAGE, place + 1);
  draw();
  row.line.click();
  row.line.scrollIntoView({ block: "center" });
}

for (const picture of ["histogram", "interval"]) {
  document.getElementById(`about-${picture}`).hidden = !rows.some((row) => row.cells.some((cell) => cell?.[picture]));
}
body.parentElement.classList.toggle("crowded", columns.length > 7);
columns.forEach((column, index) => {
  const heading = element("th", classesOf(column), element("button", "", column.title));
  heading.addEventListener("click", () => sortBy(index));
  head.append(heading);
});
filter.addEventListener("input", restart);
outcome.addEventListener("change", restart);
more.addEventListener("click", () => {
  limit += 4 * PAGE;
  draw();
});
document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  const wanted = link?.getAttribute("href").match(/^#case-(\d+)$/);
  if (wanted) {
    event.preventDefault();
    reveal(rows.find((row) => row.number === Number(wanted[1])));
  } else if (link?.dataset.status) {
    [filter.value, outcome.value] = ["", link.dataset.status];
    restart();
  }
});
draw();
