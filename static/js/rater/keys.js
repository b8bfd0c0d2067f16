// The trial page's keys.
import { questions, unanswered } from "./questions.js";
import { setSlider } from "./slider.js";

const SCREENS_SCROLLED = { ArrowUp: -0.08, ArrowDown: 0.08, PageUp: -0.8, PageDown: 0.8, Home: -99, End: 99 };
const NUMBER_ENDS_MS = 1500;

let lastKey = "";
// The control that a pointer or a number gave the focus to. Whoever then presses ↓ means to scroll.
let pointedAt = null;
// The number that is being typed into a slider, until the focus moves.
let typed = null;

export function listenToKeys({ players, goOn }) {
  document.addEventListener("pointerdown", ({ target }) => {
    pointedAt = target;
    typed = null;
  });
  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || target.closest("textarea")) return;
    if (key in SCREENS_SCROLLED && target === pointedAt && target.matches("input")) {
      event.preventDefault();
      return scrollBy(0, SCREENS_SCROLLED[key] * innerHeight);
    }
    // Some keyboards need Shift for their digits.
    if (event.repeat || key === "Shift") return;
    const sign = lastKey === "-" ? "-" : "";
    lastKey = key;
    if (/^\d$/.test(key)) return answer(sign + key, target);
    typed = null;
    if (key === "Tab") pointedAt = null;
    if (key === "Enter" && !enterPresses(target)) {
      event.preventDefault();
      return goOn();
    }
    play(players().filter((player) => player.key === key.toLowerCase()));
  });
}

// With nothing to answer, the focus stays on the button that played the clip, and Enter must get past it.
const enterPresses = (target) => target.closest("button, a") && (questions().length || !target.matches(".heard .play"));

function play(matching) {
  const player = matching.find((each) => !each.heard) ?? matching[0];
  player?.toggle();
  focus(player?.element.closest(".clip")?.querySelector("[type=range]"));
}

function answer(digit, focused) {
  // Among the marks, a digit must not change a rating that may be out of sight.
  if (!unanswered() && focused.closest(".marks")) return;
  const question = unanswered() ?? focused.closest(".question") ?? questions().pop();
  if (!question || question.disabled) return;
  const slider = question.querySelector("[type=range]");
  if (slider) return typeDigit(digit.replace("-", ""), focused.matches("[type=range]") && !typed ? focused : slider);
  const choice = question.querySelector(`input[data-shortcut="${digit}"]`);
  choice?.click();
  focus(choice);
}

// A digit joins the number before it where it can, and otherwise starts one on the next slider.
function typeDigit(digit, next) {
  const joins = typed?.number && Date.now() - typed.at < NUMBER_ENDS_MS && Number(typed.number + digit) <= next.max;
  const [slider, number] = joins ? [typed.slider, typed.number + digit] : [next, Number(digit) ? digit : ""];
  typed = { slider, number, at: Date.now() };
  setSlider(slider, Number(number));
  focus(slider);
}

function focus(control) {
  if (!control) return;
  pointedAt = control;
  control.focus();
}
