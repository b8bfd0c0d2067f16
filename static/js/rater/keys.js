// The trial page's keys.
import { questions, unanswered } from "./questions.js";
import { setSlider } from "./slider.js";

const SCREENS_SCROLLED = { ArrowUp: -0.08, ArrowDown: 0.08, PageUp: -0.8, PageDown: 0.8, Home: -99, End: 99 };
// Digits this close together are one number, and so far apart they never are.
const ONE_NUMBER_MS = 450;
const NUMBER_ENDS_MS = 1500;

let lastKey = "";
let lastPlayed = null;
// The control that a pointer or a number gave the focus to. Whoever then presses ↓ means to scroll.
let pointedAt = null;
// The slider that the rater last chose, by playing its clip or by reaching it.
let chosen = null;
// The digits typed with no other key or long pause among them, and the sliders that their numbers go to.
let typed = null;

export function listenToKeys({ players, goOn }) {
  document.addEventListener("pointerdown", ({ target }) => {
    pointedAt = target;
    typed = null;
  });
  document.addEventListener("focusin", ({ target }) => !typed && target.matches("[type=range]") && (chosen = target));
  document.addEventListener("click", ({ target }) => target.matches(".play") && choose(target));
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
    if (key === " " && typed) event.preventDefault();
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
  // Once all that share a key are heard, it takes them in turn.
  const player = matching.find((each) => !each.heard) ?? matching[(matching.indexOf(lastPlayed) + 1) % matching.length];
  lastPlayed = player ?? lastPlayed;
  player?.toggle();
  if (player) focus(choose(player.element));
}

// Whoever has just heard the page through from top to bottom begins again at its top.
function choose(player) {
  const clip = player.closest(".clip");
  const slider = clip?.querySelector("[type=range]");
  chosen = slider?.matches(":disabled") && !clip.nextElementSibling ? null : slider;
  return chosen;
}

function answer(digit, focused) {
  // Among the marks, a digit must not change a rating that may be out of sight.
  if (!unanswered() && focused.closest(".marks")) return;
  const question = unanswered() ?? focused.closest(".question") ?? questions().pop();
  if (!question || question.disabled) return;
  if (sliderOf(question)) return typeDigit(digit.replace("-", ""), sliderOf(question));
  const choice = question.querySelector(`input[data-shortcut="${digit}"]`);
  choice?.click();
  focus(choice);
}

const sliderOf = (question) => question.querySelector("[type=range]");

function typeDigit(digit, next) {
  const pause = performance.now() - (typed?.at ?? -Infinity);
  if (pause > NUMBER_ENDS_MS) {
    const first = chosen?.isConnected ? chosen : next;
    const sliders = questions().map(sliderOf);
    const place = sliders.indexOf(first);
    const others = [...sliders.slice(place + 1), ...sliders.slice(0, place)];
    typed = { digits: [], sliders: [first, ...others.filter((slider) => !slider.matches(".moved"))] };
    chosen = null;
  }
  typed.at = performance.now();
  typed.digits.push({ digit, pause });
  numbersIn(typed.digits, Number(next.max)).forEach((number, place) => {
    const slider = typed.sliders[Math.min(place, typed.sliders.length - 1)];
    setSlider(slider, number);
    focus(slider);
  });
}

// People type at any pace, but pause longer between numbers than within one. So "5", "6" is 56 only until a
// quicker "0" shows that it was 5 and 60.
function numbersIn(digits, highest) {
  const longPause = Math.max(ONE_NUMBER_MS, 2 * Math.min(...digits.map(({ pause }) => pause)));
  const numbers = [];
  for (const { digit, pause } of digits) {
    const last = numbers[numbers.length - 1];
    const joined = 10 * last + Number(digit);
    if (last && pause < longPause && joined <= highest) numbers[numbers.length - 1] = joined;
    else numbers.push(Number(digit));
  }
  return numbers;
}

function focus(control) {
  if (!control) return;
  pointedAt = control;
  control.focus();
}
