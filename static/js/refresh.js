// Keeps each element with data-refresh="URL" current. The URL answers with that element's replacement,
// which leaves the attribute off when nothing more will change. A new data-state reloads the whole page.
const INTERVAL_MS = 2000;

async function refresh(element) {
  if (element.querySelector(":focus-visible")) return;
  const response = await fetch(element.dataset.refresh).catch(() => null);
  if (!response?.ok || response.redirected) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const replacement = page.getElementById(element.id);
  if (!replacement) return;
  const done = "reloadWhenDone" in element.dataset && !replacement.dataset.refresh;
  if (done || replacement.dataset.state !== element.dataset.state) return location.reload();
  const opened = [...element.querySelectorAll("details")].map((details) => details.open);
  replacement.querySelectorAll("details").forEach((details, index) => (details.open = opened[index] ?? false));
  element.replaceWith(replacement);
}

async function tick() {
  const started = performance.now();
  if (!document.hidden) await Promise.all([...document.querySelectorAll("[data-refresh]")].map(refresh));
  // A large study's figures take seconds to compute, and asking for them must not keep the server busy.
  setTimeout(tick, Math.max(INTERVAL_MS, 5 * (performance.now() - started)));
}

setTimeout(tick, INTERVAL_MS);
