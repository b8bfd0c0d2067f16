// One clip's play button. There is no seeking, and only one clip plays at a time.
import { download, forget } from "./downloads.js";
import { leaveAnsweredPage } from "./send.js";

const GONE = 410;
let playing = null;

export class Player {
  heard = false;
  #audio = new Audio();
  #ready = false;
  #disposed = false;
  #problem = "";

  constructor(element, { url, label, key, reportUrl, onHeard }) {
    Object.assign(this, { element, url, label, key });
    this.button = element.querySelector(".play");
    const bar = element.querySelector(".player progress");
    this.button.addEventListener("click", () => this.toggle());
    element.querySelector(".retry").addEventListener("click", () => this.#retry());
    element.querySelector(".report").addEventListener("click", (event) => this.#report(reportUrl, event.target));
    this.#audio.addEventListener("error", () => this.#fail(new Error(this.#audio.error?.message)));
    this.#audio.addEventListener("timeupdate", () => (bar.value = this.#audio.currentTime / this.#audio.duration || 0));
    this.#audio.addEventListener("pause", () => this.#draw());
    this.#audio.addEventListener("play", () => this.#draw());
    this.#audio.addEventListener("ended", () => {
      this.heard = true;
      this.#draw();
      onHeard();
    });
    this.loaded = this.#load();
  }

  async toggle() {
    if (!this.#audio.paused) return this.#audio.pause();
    playing?.pause();
    playing = this.#audio;
    if (this.#problem) this.#retry();
    if (!this.#ready) await this.loaded;
    if (!this.#ready || playing !== this.#audio) return;
    this.#audio.currentTime = 0;
    this.#audio.play().catch((error) => {
      // Being stopped by another clip, or needing a fresh tap, is no fault of the audio.
      if (!["AbortError", "NotAllowedError"].includes(error.name)) this.#fail(error);
    });
  }

  dispose() {
    this.#disposed = true;
    this.#audio.pause();
    forget(this.url);
  }

  async #load() {
    this.#problem = "";
    this.#draw();
    try {
      this.#audio.src = await download(this.url);
      this.#ready = true;
      this.#draw();
    } catch (error) {
      this.#fail(error);
    }
  }

  #retry() {
    forget(this.url);
    this.loaded = this.#load();
    this.button.focus();
  }

  #fail(error) {
    if (this.#disposed) return;
    // The test closed, or another tab answered this page.
    if (error.status === GONE) return leaveAnsweredPage();
    this.#ready = false;
    this.#problem = `${this.label}: ${error.message || error.name}`;
    this.#draw();
  }

  async #report(url, button) {
    const body = new URLSearchParams({ problem: this.#problem });
    const response = await fetch(url, { method: "POST", body }).catch(() => null);
    button.textContent = response?.ok ? button.dataset.sent : button.dataset.unsent;
  }

  #draw() {
    const { paused } = this.#audio;
    const state = this.element.querySelector(".state");
    this.button.textContent = this.button.dataset[paused ? "play" : "stop"].replace("{label}", this.label).trim();
    this.button.classList.toggle("playing", !paused);
    this.element.classList.toggle("heard", this.heard);
    this.element.querySelector(".trouble").hidden = !this.#problem;
    const loading = !this.#ready && !this.#problem;
    state.textContent = this.heard ? state.dataset.heard : loading ? state.dataset.loading : "";
  }
}
