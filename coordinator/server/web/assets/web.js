// Keeps the part of a page marked `data-live="SECONDS"` current, by fetching the page again, and
// makes the browser's Back button safe.
"use strict";

const LATE_MS = 5000;
const GIVE_UP_MS = 30000;
// The lab refuses an address that is much longer.
const MAX_QUERY_LENGTH = 6000;
const FOCUSABLE = "a, button, input, summary, [tabindex]";
const SCROLLABLE = ".scroll, .bounded, pre";

// The HTML that each block came with, before the reader or report.js changed it.
const sources = new WeakMap();

// What the reader has opened, scrolled to or focused outlives the block's replacement.
function replaceBlock(old, fresh) {
  const focused = [...old.querySelectorAll(FOCUSABLE)].indexOf(document.activeElement);
  const places = [...old.querySelectorAll(SCROLLABLE)].map((box) => [box.scrollLeft, box.scrollTop]);
  const folds = new Map([...old.querySelectorAll("details")].map((fold, at) => [fold.id || at, fold.open]));
  old.replaceWith(fresh);
  fresh.querySelectorAll("details").forEach((fold, at) => {
    fold.open = folds.get(fold.id || at) ?? fold.open;
  });
  fresh.querySelectorAll(SCROLLABLE).forEach((box, at) => box.scrollTo(...(places[at] ?? [0, 0])));
  // Never onto a button: Resume takes the place of Cancel.
  const successor = fresh.querySelectorAll(FOCUSABLE)[focused];
  if (successor && !successor.matches("form button")) {
    successor.focus({ preventScroll: true });
  }
}

function update(region, latest) {
  const blocks = [...latest.children];
  blocks.forEach((fresh, at) => {
    const old = region.children[at];
    if (old && sources.get(old) === fresh.outerHTML) {
      return;
    }
    sources.set(fresh, fresh.outerHTML);
    enhance(fresh);
    if (old) {
      replaceBlock(old, fresh);
    } else {
      region.append(fresh);
    }
  });
  [...region.children].slice(blocks.length).forEach((block) => block.remove());
  for (const key of ["live", "head", "revision"]) {
    region.dataset[key] = latest.dataset[key] ?? "";
  }
}

function warn(text) {
  const notice = document.getElementById("stale");
  notice.textContent = text;
  notice.hidden = !text;
}

const NO_ANSWER = "The lab does not answer";

// A coordinator that hangs still takes connections, so only the time tells.
async function read(url) {
  const late = setTimeout(() => warn(`${NO_ANSWER}, so this page may be out of date.`), LATE_MS);
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(GIVE_UP_MS) });
    return { status: response.status, text: await response.text() };
  } catch {
    return { status: 0 };
  } finally {
    clearTimeout(late);
  }
}

// The text at an address; or null, with a notice that says why.
async function readOrWarn(url) {
  const { status, text } = await read(url);
  const cause = { 401: "You are signed out", 404: "The lab no longer has this" }[status] ?? NO_ANSWER;
  warn(status === 200 ? "" : `${cause}, so this page may be out of date.`);
  return status === 200 ? text : null;
}

// With `data-head`, a small answer tells whether the job has changed since `data-revision`.
async function mayHaveChanged(region) {
  if (!region.dataset.head) {
    return true;
  }
  const text = await readOrWarn(region.dataset.head);
  return text && String(JSON.parse(text).jobs[0]?.revision ?? 0) !== region.dataset.revision;
}

async function refresh(region) {
  const text = (await mayHaveChanged(region)) && (await readOrWarn(location.href));
  if (text) {
    const page = new DOMParser().parseFromString(text, "text/html");
    document.title = page.title;
    update(region, page.getElementById(region.id));
  }
}

function isBeingSelected(region) {
  const selection = getSelection();
  return !selection.isCollapsed && region.contains(selection.anchorNode);
}

async function follow(region) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, 1000 * region.dataset.live));
    if (!document.hidden && !isBeingSelected(region)) {
      await refresh(region).catch(() => warn("This page could not be brought up to date."));
    }
  }
}

document.querySelectorAll("[data-live]").forEach(follow);

// No page is stored, so Back may load a form anew. With the fields in its address, it comes back
// as it was sent. Any new address also stops the browser from offering to send it once more.
function keepFields(form) {
  const fields = new URLSearchParams(form.matches("#new") ? new FormData(form) : "");
  fields.delete("proof");
  fields.delete("id");
  const query = String(fields);
  const fits = query && query.length <= MAX_QUERY_LENGTH;
  history.replaceState(null, "", fits ? `${form.action}?${query}` : location.href);
}

// A page in the back/forward cache comes back whole, without a request. It stays hidden until the
// lab has said that the same person is still signed in.
async function showAgain() {
  const { status, text } = await read(document.body.dataset.about);
  if (status !== 200 || JSON.parse(text).user !== document.body.dataset.user) {
    location.reload();
    return;
  }
  // Whoever comes back to a form and sends it again wants another job.
  document.querySelectorAll("form [name=id]").forEach((field) => {
    field.value = crypto.getRandomValues(new Uint32Array(4)).join("-");
  });
  document.body.hidden = false;
}

// A first click in a history's plot chooses one end of a range, and a second click the other.
document.addEventListener("click", ({ target, clientX }) => {
  const plot = target.closest(".course .plot")?.querySelector("svg");
  if (!plot) {
    return;
  }
  const { baseline, compare } = plot.closest("form").elements;
  const x = (100 * (clientX - plot.getScreenCTM().e)) / plot.clientWidth;
  const distance = (option) => Math.abs(option.dataset.x - x);
  const nearest = [...baseline.options].reduce((best, one) => (distance(one) < distance(best) ? one : best));
  const ends = [plot.started ?? nearest, nearest].sort((one, other) => one.index - other.index);
  plot.started = plot.started ? null : nearest;
  [baseline.value, compare.value] = ends.map((end) => end.value);
  const band = plot.querySelector(".chosen");
  band.setAttribute("x", `${ends[0].dataset.x}%`);
  band.setAttribute("width", `${Math.max(0.5, ends[1].dataset.x - ends[0].dataset.x)}%`);
});

document.addEventListener("submit", ({ target }) => {
  if (target.matches(".fields")) {
    keepFields(target);
  }
});

if (document.body.dataset.user) {
  addEventListener("pagehide", ({ persisted }) => (document.body.hidden = persisted));
  addEventListener("pageshow", ({ persisted }) => persisted && showAgain());
}
