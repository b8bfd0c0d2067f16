// A question is a fieldset that holds a row of choices, a slider or a text box.
import { setSlider, setUpSlider } from "./slider.js";

const controlsOf = (question) => [...question.querySelectorAll("input, textarea")];

export const questions = () => [...document.querySelectorAll(".question")];
export const unanswered = (within = document) =>
  questions().find((question) => within.contains(question) && answerTo(question) === undefined);

export function setUpQuestion(question, prefix, label) {
  const owner = label && `${label}: `;
  question.querySelector(".owner")?.append(owner);
  for (const control of controlsOf(question)) control.name = prefix + question.dataset.key;
  const slider = question.querySelector("[type=range]");
  if (slider) setUpSlider(slider, owner);
}

export function readAnswers() {
  return Object.fromEntries(questions().map((question) => [controlsOf(question)[0].name, answerTo(question)]));
}

export function showAnswers(answers) {
  for (const control of questions().flatMap(controlsOf)) {
    const answer = answers[control.name];
    if (control.type === "radio") control.checked = Number(control.value) === answer;
    else if (control.type === "range") setSlider(control, answer);
    else control.value = answer;
  }
}

// Returns undefined while the question is open.
function answerTo(question) {
  const [control] = controlsOf(question);
  if (control.type === "textarea") return control.value.trim() || undefined;
  const chosen = question.querySelector(":checked, .moved");
  return chosen ? Number(chosen.value) : undefined;
}
