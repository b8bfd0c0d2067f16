// The trial page: shows one trial after another without reloading.
import { download } from "./downloads.js";
import { listenToKeys } from "./keys.js";
import { byId, layOut } from "./layout.js";
import { lockMarks, readMarks, showMarks } from "./marks.js";
import { questions, readAnswers, showAnswers, unanswered } from "./questions.js";
import { leaveAnsweredPage, send, unsent } from "./send.js";

const form = byId("answers");
const status = byId("status");
const comment = byId("comment");
let trial;
let players = [];
let sending = false;

const unheard = () => players.filter((player) => !player.heard);

function say(message, urgent = false) {
  // Writing the same words again would have a screen reader say them over the audio.
  if (urgent || status.textContent !== message) status.textContent = message;
  status.classList.toggle("urgent", urgent);
}

function whatIsMissing() {
  const { listen, left, answer } = status.dataset;
  if (!unheard().length) return unanswered() ? answer : "";
  const labels = unheard().map((player) => player.label).filter(Boolean);
  const someHeard = labels.length && unheard().length < players.length;
  return someHeard ? `${listen} ${left.replace("{clips}", labels.join(", "))}` : listen;
}

function update(urgent = false) {
  // What is on its way can no longer be changed, so the page must not let it seem to be.
  for (const question of questions()) question.disabled = sending || unheard().length > 0;
  lockMarks((card) => sending || Boolean(unanswered(card)));
  if (comment) comment.disabled = sending;
  const missing = whatIsMissing();
  byId("next").setAttribute("aria-disabled", sending || Boolean(missing));
  if (!sending) say(missing, urgent);
  return !missing;
}

function show(next) {
  for (const player of players) player.dispose();
  trial = next;
  const heading = byId("position");
  heading.textContent = heading.dataset.wording.replace("{number}", trial.number).replace("{total}", trial.total);
  byId("progress").value = (trial.number - 1) / trial.total;
  players = layOut(trial, () => update());
  update();
  setResting(trial.break);
  Promise.all(players.map((player) => player.loaded)).then(() => next.preload.forEach(download));
}

function setResting(resting) {
  byId("break").hidden = !resting;
  form.hidden = resting;
  scrollTo(0, 0);
  (resting ? byId("break").querySelector("h2") : byId("position")).focus({ preventScroll: true });
}

function goOn() {
  if (form.hidden) return setResting(false);
  if (sending) return;
  if (!update(true)) return (unheard()[0]?.button ?? unanswered().elements[0]).focus();
  const remarks = { comment: comment?.value.trim() || undefined, marks: readMarks() };
  submit({ url: trial.url, answers: { ...remarks, ...readAnswers() } });
}

async function submit(page) {
  sending = true;
  update();
  say(status.dataset.saving);
  const reply = await send(page, (failure) => say(status.dataset[failure], true));
  if (reply.alreadyAnswered) return leaveAnsweredPage();
  if (reply.next === null) return location.reload();
  sending = false;
  if (reply.error) {
    update();
    return say(reply.error, true);
  }
  byId("already-answered")?.remove();
  show(reply.next);
}

function resume(page) {
  if (page.url === trial.url) {
    setResting(false);
    showAnswers(page.answers);
    showMarks(page.answers.marks);
    if (comment) comment.value = page.answers.comment ?? "";
  }
  submit(page);
}

form.addEventListener("input", () => update());
form.addEventListener("click", ({ target }) => target.matches(".questions") && unheard().length && update(true));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  goOn();
});
byId("resume").addEventListener("click", goOn);
listenToKeys({ players: () => (form.hidden ? [] : players), goOn });
// The Back button can bring back a page from memory that the server has moved past.
addEventListener("pageshow", (event) => event.persisted && location.reload());
show(JSON.parse(byId("first-trial").textContent));
if (unsent()) resume(unsent());
