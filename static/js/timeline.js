// A click on a turn or a window plays that stretch of its card's clip.
for (const timeline of document.querySelectorAll(".timeline")) {
  const audio = timeline.closest(".card").querySelector("audio");
  let playing = null;

  function mark(part) {
    playing = part;
    for (const each of timeline.querySelectorAll("[data-start]")) {
      each.classList.toggle("playing", each.dataset.start === part?.dataset.start);
    }
  }

  // `timeupdate` comes four times a second, which would let the next speaker's first word through.
  function stopAtEnd() {
    if (!playing || audio.paused) return;
    if (audio.currentTime >= Number(playing.dataset.end)) audio.pause();
    else setTimeout(stopAtEnd, 20);
  }

  audio.addEventListener("playing", stopAtEnd);
  audio.addEventListener("pause", () => audio.paused && mark(null));
  audio.addEventListener("seeking", () => {
    if (playing && Math.abs(audio.currentTime - playing.dataset.start) > 0.1) mark(null); // moved by hand
  });
  timeline.addEventListener("click", (event) => {
    const part = event.target.closest("[data-start]");
    if (!part) return;
    if (part.classList.contains("playing")) return audio.pause();
    for (const other of document.querySelectorAll("audio")) if (other !== audio) other.pause();
    mark(part);
    audio.currentTime = Number(part.dataset.start);
    audio.play().then(stopAtEnd, () => {}); // another click interrupted it, or the player shows the error
  });
}
