// Builds one trial's page from the templates in _parts.html.
import { setUpMarks } from "./marks.js";
import { Player } from "./player.js";
import { setUpQuestion } from "./questions.js";

export const byId = (id) => document.getElementById(id);
const copyOf = (id) => byId(id).content.firstElementChild.cloneNode(true);
const speakerName = (number) => byId("script").dataset.speaker.replace("{number}", number);

// Returns the players in page order. Each has the key that plays it.
export function layOut(trial, onHeard) {
  const players = [];
  const addPlayer = (parent, url, label, key) => {
    const player = new Player(copyOf("player"), { url, label, key, reportUrl: `${trial.url}problem/`, onHeard });
    parent.append(player.element);
    players.push(player);
  };
  byId("answers").reset();
  byId("practice").hidden = !trial.practice;
  for (const part of document.querySelectorAll("[data-form]")) part.hidden = part.dataset.form !== trial.form;
  showConversation(trial, addPlayer);
  showOnePlayer(byId("reference"), trial.reference, byId("reference").dataset.label, "r", addPlayer);
  showVoices(trial, addPlayer);
  showClips(trial, addPlayer);
  showOnePlayer(byId("x"), trial.x, "X", "x", addPlayer);
  for (const asks of document.querySelectorAll("[data-asks]")) {
    asks.textContent = trial.questions?.[asks.dataset.asks] ?? asks.textContent;
  }
  return players;
}

function showConversation(trial, addPlayer) {
  const list = byId("turns");
  // The last to speak is on the left, across from the reply. Turns that name nobody are taken to alternate.
  const voices = trial.turns.map(({ speaker }, index) => speaker || index % 2);
  const latestFirst = [...new Set([...voices].reverse())];
  const turns = trial.turns.map(({ speaker, text, audio }, index) => {
    const turn = copyOf("turn");
    turn.classList.toggle("right", latestFirst.indexOf(voices[index]) % 2 === 1);
    turn.querySelector(".who").textContent = speaker;
    turn.querySelector(".said").textContent = text;
    if (audio) addPlayer(turn, audio, list.dataset.label.replace("{number}", index + 1), "t");
    return turn;
  });
  list.replaceChildren(...turns);
  byId("turn-key").hidden = !trial.turns.some((turn) => turn.audio);
  byId("text").textContent = trial.text;
  byId("spoken").hidden = !trial.text;
  byId("instruction").hidden = !trial.instruction;
  byId("instruction").querySelector(".said").textContent = trial.instruction ?? "";
  byId("excerpt").hidden = !trial.excerpt;
  byId("excerpt").textContent = byId("excerpt").dataset[trial.excerpt] ?? "";
  showScript(trial.script ?? []);
  byId("conversation").hidden = !(trial.text || turns.length || trial.script || trial.instruction || trial.excerpt);
}

function showScript(script) {
  const turns = script.map(({ speaker, text }) => {
    const turn = copyOf("turn");
    turn.classList.toggle("right", speaker % 2 === 0);
    turn.querySelector(".who").textContent = speakerName(speaker);
    turn.querySelector(".said").textContent = text;
    return turn;
  });
  byId("script").replaceChildren(...turns);
  byId("script").hidden = !turns.length;
}

function showOnePlayer(card, url, label, key, addPlayer) {
  card.replaceChildren();
  card.hidden = !url;
  if (url) addPlayer(card, url, label, key);
}

function showVoices({ voices = [] }, addPlayer) {
  const list = byId("voices").lastElementChild;
  list.replaceChildren();
  byId("voices").hidden = !voices.length;
  for (const { speaker, audio } of voices) addPlayer(list, audio, speakerName(speaker), "r");
}

function showClips(trial, addPlayer) {
  const rating = trial.form === "rating";
  const compares = rating && "compares" in byId("answers").dataset;
  const addQuestions = (parent, prefix, label) => {
    parent.append(copyOf(`${trial.form}-questions`));
    for (const question of parent.querySelectorAll(".question")) setUpQuestion(question, prefix, label);
  };
  const marks = [];
  const cards = trial.clips.map((url, slot) => {
    const card = copyOf("clip");
    const letter = String.fromCharCode(65 + slot);
    const label = trial.clips.length > 1 ? letter : "";
    addPlayer(card, url, label, letter.toLowerCase());
    if (!compares) addQuestions(card, rating ? `${slot}.` : "", label);
    if (rating && trial.words) {
      marks.push(copyOf("marks"));
      setUpMarks(marks[slot], trial.words, label);
      if (!compares) card.append(marks[slot]);
    }
    card.classList.toggle("with-slider", Boolean(card.querySelector(".slider")));
    return card;
  });
  if (trial.passages) {
    cards.push(copyOf("passages"));
    const response = cards[0].querySelector(".response");
    response.querySelector("dd").textContent = trial.response;
    for (const [heading, text] of trial.passages) {
      const passage = copyOf("passage");
      passage.querySelector("dt").textContent = heading;
      passage.querySelector("dd").textContent = text;
      response.before(passage);
    }
    addQuestions(cards[0], "0.", "");
  }
  byId("clips").replaceChildren(...cards);
  byId("pair").replaceChildren();
  byId("pair").hidden = !compares;
  if (!compares) return;
  addQuestions(byId("pair"), "pair.", "");
  byId("pair").append(...marks);
}
