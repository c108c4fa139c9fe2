// Keeps the part of a page marked `data-live="SECONDS"` current, by fetching the page again.
"use strict";

const FOCUSABLE = "a, button, input, summary, [tabindex]";
const SCROLLABLE = ".scroll, pre";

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
  region.dataset.live = latest.dataset.live ?? "";
}

function warn(text) {
  const notice = document.getElementById("stale");
  notice.textContent = text;
  notice.hidden = !text;
}

async function refresh(region) {
  const response = await fetch(location.href).catch(() => null);
  if (!response?.ok) {
    const cause = response?.status === 401 ? "You are signed out" : "The lab does not answer";
    warn(`${cause}, so this page may be out of date.`);
    return;
  }
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  warn("");
  document.title = page.title;
  update(region, page.getElementById(region.id));
}

function isBeingSelected(region) {
  const selection = getSelection();
  return !selection.isCollapsed && region.contains(selection.anchorNode);
}

async function follow(region) {
  while (region.dataset.live) {
    await new Promise((resolve) => setTimeout(resolve, 1000 * region.dataset.live));
    if (!document.hidden && !isBeingSelected(region)) {
      await refresh(region).catch(() => warn("This page could not be brought up to date."));
    }
  }
}

document.querySelectorAll("[data-live]").forEach(follow);
