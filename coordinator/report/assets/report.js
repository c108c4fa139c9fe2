// Sorting, filtering, copying and zooming. Every page reads as well without them.
"use strict";

// Browsers break a long name anywhere; these are better places.
function allowBreaks(name) {
  const parts = name.textContent.split(/(?<=[.(/:])(?=[A-Za-z_])/);
  name.replaceChildren(...parts.flatMap((part) => [part, document.createElement("wbr")]));
}

function enhance(root) {
  root.querySelectorAll("td .name, h2 > .name").forEach(allowBreaks);
  for (const control of root.querySelectorAll("[data-needs-script]")) {
    control.hidden = control.matches(".copy") && !navigator.clipboard;
  }
  for (const heading of root.querySelectorAll("th[data-sortable]")) {
    const button = document.createElement("button");
    button.type = "button";
    button.append(...heading.childNodes);
    heading.append(button);
  }
}

const collator = new Intl.Collator("en", { numeric: true });

// Cells without a value go last, whichever way the column is sorted.
function compareCells(left, right, direction) {
  const [one, other] = [left.dataset.value, right.dataset.value];
  if (one === undefined) {
    return direction * collator.compare(left.textContent, right.textContent);
  }
  return one && other ? direction * (one - other) : !one - !other;
}

function sortBy(heading) {
  const order = heading.getAttribute("aria-sort");
  const descending = order ? order === "ascending" : heading.matches(".number");
  for (const other of heading.parentElement.cells) {
    other.removeAttribute("aria-sort");
  }
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");

  const body = heading.closest("table").tBodies[0];
  const column = heading.cellIndex;
  const rows = [...body.rows].sort((left, right) =>
    compareCells(left.cells[column], right.cells[column], descending ? -1 : 1),
  );
  body.replaceChildren();
  rows.forEach((row) => body.append(row));
}

async function copyCommand(button) {
  await navigator.clipboard.writeText(button.previousElementSibling.textContent);
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

function filterRows(input) {
  const wanted = input.value.trim().toLowerCase();
  const filter = input.parentElement;
  let shown = 0;
  for (const row of filter.nextElementSibling.querySelectorAll("tbody tr")) {
    row.hidden = !row.textContent.toLowerCase().includes(wanted);
    shown += !row.hidden;
  }
  filter.querySelector("output").value = wanted ? `${shown} of ` : "";
}

// Stretches a frame of a flame graph to the full width, with all that is above and below it.
function zoomTo(chosen) {
  const flame = chosen.closest(".flame");
  const [start, span] = [Number(chosen.dataset.x), Number(chosen.dataset.width)];
  for (const frame of flame.querySelectorAll(".frame")) {
    const left = Math.max(0, (frame.dataset.x - start) / span);
    const right = Math.min(1, (Number(frame.dataset.x) + Number(frame.dataset.width) - start) / span);
    frame.classList.toggle("away", right - left < 0.002);
    frame.setAttribute("x", `${100 * left}%`);
    frame.setAttribute("width", `${100 * Math.max(0, right - left)}%`);
  }
  flame.querySelector(".unzoom").hidden = span >= 100;
}

function findFrames(input) {
  const wanted = input.value.trim().toLowerCase();
  const flame = input.closest(".flame");
  let found = 0;
  for (const frame of flame.querySelectorAll(".frame")) {
    const name = frame.querySelector("text").textContent.toLowerCase();
    found += frame.classList.toggle("match", Boolean(wanted) && name.includes(wanted));
  }
  flame.querySelector("output").value = wanted ? `${found} found` : "";
}

// Each stack with its own cost before and after, as differential flame graph tools read them.
function saveFlame(flame) {
  const rows = [];
  for (const frame of flame.querySelectorAll(".frame")) {
    const [x, y] = [Number(frame.dataset.x), frame.y.baseVal.value];
    const costs = frame.dataset.costs.split(" ").map(Number);
    const above = rows.filter((row) => row.y < y && row.x <= x + 1e-3 && x < row.end - 1e-3).pop();
    const name = frame.querySelector("text").textContent.replaceAll(";", ",");
    above?.own.forEach((cost, side) => (above.own[side] = Math.max(0, cost - costs[side])));
    const stack = above ? `${above.stack};${name}` : name;
    rows.push({ x, y, end: x + Number(frame.dataset.width), stack, own: costs });
  }
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(rows.map((row) => `${row.stack} ${row.own.join(" ")}\n`)));
  link.download = "profiles.folded";
  link.click();
}

document.addEventListener("keydown", (event) => {
  if (event.target.matches(".frame") && ["Enter", " "].includes(event.key)) {
    event.preventDefault();
    zoomTo(event.target);
  }
});

document.addEventListener("click", ({ target }) => {
  if (target.matches("th[data-sortable] button")) {
    sortBy(target.parentElement);
  } else if (target.matches(".copy")) {
    copyCommand(target);
  } else if (target.closest(".frame")) {
    zoomTo(target.closest(".frame"));
  } else if (target.matches(".unzoom")) {
    zoomTo(target.closest(".flame").querySelector(".frame"));
  } else if (target.matches(".save-flame")) {
    saveFlame(target.closest(".flame"));
  }
});

document.addEventListener("input", ({ target }) => {
  if (target.matches(".flame input")) {
    findFrames(target);
  } else if (target.matches(".row-filter input")) {
    filterRows(target);
  }
});

enhance(document);
