// Where and why a clip sounded wrong. Optional, and the same on every page that is rated.
const panels = () => [...document.querySelectorAll(".marks")];
const boxesOf = (panel, part) => [...panel.querySelectorAll(`.${part} input`)];
const PARTS = ["words", "causes"];
const STEPS = { ArrowLeft: -1, ArrowRight: 1 };

export function setUpMarks(panel, words, label) {
  const button = panel.querySelector("button");
  button.querySelector(".owner").append(label && `${label}: `);
  button.addEventListener("click", () => setOpen(panel, panel.querySelector(".sheet").hidden));
  const list = panel.querySelector(".words");
  const blank = list.firstElementChild;
  list.replaceChildren(...words.map((word) => wordBox(blank, word)));
  list.parentElement.hidden = !words.length;
  for (const part of PARTS) moveByArrows(boxesOf(panel, part));
  panel.addEventListener("input", () => showCount(panel));
}

// A clip's marks wait for its rating, so that they do not take the place of a first impression.
export function lockMarks(isLocked) {
  for (const panel of panels()) panel.disabled = isLocked(panel.closest(".card"));
}

// For each clip, the places of its marked words and causes; undefined if there are none.
export function readMarks() {
  const places = (panel, part) => boxesOf(panel, part).flatMap((box, place) => (box.checked ? [place] : []));
  if (!document.querySelector(".marks :checked")) return undefined;
  return panels().map((panel) => Object.fromEntries(PARTS.map((part) => [part, places(panel, part)])));
}

export function showMarks(marks = []) {
  panels().forEach((panel, slot) => {
    for (const part of PARTS) {
      boxesOf(panel, part).forEach((box, place) => (box.checked = Boolean(marks[slot]?.[part].includes(place))));
    }
    setOpen(panel, showCount(panel) > 0);
  });
}

function wordBox(blank, word) {
  const box = blank.cloneNode(true);
  box.querySelector("span").textContent = word;
  return box;
}

// A long sentence is one stop for Tab.
function moveByArrows(boxes) {
  const makeStop = (stop) => boxes.forEach((box) => (box.tabIndex = box === stop ? 0 : -1));
  makeStop(boxes[0]);
  boxes.forEach((box, place) => {
    box.addEventListener("focus", () => makeStop(box));
    box.addEventListener("keydown", (event) => {
      if (!(event.key in STEPS) || event.altKey || event.metaKey) return;
      event.preventDefault();
      const direction = getComputedStyle(box).direction === "rtl" ? -1 : 1;
      boxes[place + direction * STEPS[event.key]]?.focus();
    });
  });
}

function setOpen(panel, open) {
  panel.querySelector(".sheet").hidden = !open;
  panel.querySelector("button").setAttribute("aria-expanded", open);
}

function showCount(panel) {
  const count = panel.querySelectorAll(":checked").length;
  const note = panel.querySelector(".count");
  note.textContent = count ? note.dataset.some.replace("{count}", count) : note.dataset.none;
  return count;
}
