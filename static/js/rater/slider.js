// A slider, which has no answer until the rater means to set one.
const DECIDING_PX = 10;
const THUMB_PX = 16;
const COASTING_MS = 100;
const ECHO_MS = 400;

// A page that coasts scrolls in every frame, and the finger that stops it means no answer.
let lastTwoScrolls = [-Infinity, -Infinity];
addEventListener("scroll", () => (lastTwoScrolls = [lastTwoScrolls[1], performance.now()]));
const isCoasting = () => performance.now() - lastTwoScrolls[0] < COASTING_MS;

export function setUpSlider(slider, owner) {
  slider.setAttribute("aria-label", owner + slider.getAttribute("aria-label"));
  // Browsers move the thumb as soon as a finger lands, before it is known whether the finger means to scroll.
  let touch = null;
  let liftedAt = -Infinity;
  const listen = (type, listener) => slider.addEventListener(type, listener, { passive: true });
  listen("touchstart", ({ changedTouches: [{ clientX, clientY }] }) => {
    touch = { clientX, clientY, value: slider.value, slides: isCoasting() ? false : undefined };
  });
  listen("touchmove", ({ changedTouches: [{ clientX, clientY }], touches }) => {
    if (!touch || touch.slides !== undefined) return;
    const [across, down] = [Math.abs(clientX - touch.clientX), Math.abs(clientY - touch.clientY)];
    if (across + down > DECIDING_PX) touch.slides = across > 2 * down && touches.length === 1;
  });
  // The browser has taken the touch for a scroll or a zoom.
  listen("pointercancel", () => touch && (touch.slides = false));
  // Browsers report no move for a nudge of a few pixels, so the answer is where the finger lifts.
  listen("touchend", ({ changedTouches: [{ clientX }] }) => {
    const isAnswer = touch && touch.slides !== false;
    touch = null;
    if (isAnswer) setSlider(slider, valueAt(slider, clientX));
    liftedAt = performance.now();
  });
  listen("touchcancel", () => (touch = null));
  // Some browsers turn the wheel into steps of the slider that has the focus.
  listen("wheel", () => slider.blur());

  slider.addEventListener("input", () => {
    if (touch && !touch.slides) slider.value = touch.value;
    else showAnswer(slider);
  });
  // They then repeat it as a click where the finger landed.
  slider.addEventListener("mousedown", (event) => performance.now() - liftedAt < ECHO_MS && event.preventDefault());
  // A click on the resting thumb chooses that value, though it changes nothing.
  slider.addEventListener("click", () => setSlider(slider, slider.value));
}

export function setSlider(slider, value) {
  slider.value = value;
  slider.dispatchEvent(new Event("input", { bubbles: true }));
}

function valueAt(slider, x) {
  const { left, width } = slider.getBoundingClientRect();
  return (slider.max * (x - left - THUMB_PX / 2)) / (width - THUMB_PX);
}

function showAnswer(slider) {
  const question = slider.closest(".question");
  const distance = (band) => Math.abs(band.dataset.middle - slider.value);
  const [nearest] = [...question.querySelectorAll(".bands span")].reverse().sort((a, b) => distance(a) - distance(b));
  slider.classList.add("moved");
  slider.setAttribute("aria-valuetext", `${slider.value} ${nearest?.textContent ?? ""}`);
  question.querySelector(".value").textContent = slider.value;
}
