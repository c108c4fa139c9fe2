// Sorting, filtering and copying. Every page reads as well without them.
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

document.addEventListener("click", ({ target }) => {
  if (target.matches("th[data-sortable] button")) {
    sortBy(target.parentElement);
  } else if (target.matches(".copy")) {
    copyCommand(target);
  }
});

document.addEventListener("input", ({ target }) => {
  if (target.matches(".row-filter input")) {
    filterRows(target);
  }
});

enhance(document);
