// One player for the whole grid: hundreds of audio elements would make the page slow.
const bar = document.querySelector(".now-playing");
const audio = bar?.querySelector("audio");
const STEPS = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -1, ArrowDown: 1 };
let current = null;

function play(button) {
  if (button === current && !audio.paused) return audio.pause();
  if (button !== current || audio.error) {
    current?.setAttribute("aria-pressed", "false");
    current = button;
    audio.src = button.dataset.audio;
    bar.hidden = false;
    bar.firstElementChild.textContent = button.getAttribute("aria-label").replace(/^Play /, "");
  }
  audio.play().catch(() => {}); // the next clip interrupted it, or the error handler has spoken
}

function neighbour(button, key) {
  const cell = button.closest("td, th");
  const across = key === "ArrowLeft" || key === "ArrowRight";
  const line = across
    ? [...cell.parentElement.querySelectorAll(".play")]
    : [...cell.closest("tbody").rows].flatMap((row) => [...row.cells[cell.cellIndex].querySelectorAll(".play")]);
  return line[line.indexOf(button) + STEPS[key]];
}

if (audio) {
  for (const name of ["play", "pause", "error"]) {
    audio.addEventListener(name, () => current.setAttribute("aria-pressed", name === "play"));
  }
  audio.addEventListener("error", () => bar.firstElementChild.append(": this clip could not be played"));
  const grid = document.querySelector(".listen-grid");
  grid.addEventListener("click", (event) => {
    const button = event.target.closest(".play");
    if (button) play(button);
  });
  grid.addEventListener("keydown", (event) => {
    if (event.key === "Escape") return audio.pause();
    if (!event.target.matches(".play") || !(event.key in STEPS) || event.altKey || event.metaKey) return;
    event.preventDefault();
    const next = neighbour(event.target, event.key);
    next?.focus();
    if (next) play(next);
  });
}
