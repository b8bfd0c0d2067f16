// Sends a zip or a folder in parts of a few megabytes, so that a dropped connection costs one part.
// annotation/imports/staging.py describes the format.
const FILES_PER_PART = 100; // a browser holds a part's files open while it sends them
const RETRY_SECONDS = [1, 2, 4, 8, 15, 30];

const form = document.getElementById("upload");
const [zip, folder, choices, sending, sent, errorBox] = [
  "zip", "folder", "choices", "sending", "sent", "upload-error",
].map((id) => document.getElementById(id));
const partBytes = Number(form.dataset.partBytes);
const suffixes = form.dataset.suffixes.split(" ");
let cancelling = null;

class Refusal extends Error {}

function pathOf(file) {
  return file.webkitRelativePath.split("/").slice(1).join("/");
}

function isWanted(file) {
  const isLitter = pathOf(file).split("/").some((part) => part.startsWith(".") || part === "__MACOSX");
  return !isLitter && suffixes.some((suffix) => `/${file.name}`.toLowerCase().endsWith(suffix));
}

function chosenBatch() {
  if (zip.files.length) return { name: zip.files[0].name, files: [zip.files[0]], isFolder: false };
  if (!folder.files.length) throw new Refusal("Choose a zip or a folder first.");
  const files = [...folder.files].filter(isWanted);
  if (!files.length) throw new Refusal("This folder holds no audio and no table of items.");
  const limit = Number(form.dataset.fileBytes);
  const huge = files.find((file) => file.size > limit);
  if (huge) throw new Refusal(`${pathOf(huge)} is larger than the limit of ${limit / 1e9} GB for one file.`);
  return { name: files[0].webkitRelativePath.split("/")[0], files, isFolder: true };
}

function* piecesOf({ files, isFolder }) {
  for (const file of files) {
    if (isFolder) yield new TextEncoder().encode(`${JSON.stringify([pathOf(file), file.size])}\n`);
    yield file;
  }
}

function* partsOf(batch) {
  let pieces = [], room = partBytes;
  for (const piece of piecesOf(batch)) {
    const size = piece.size ?? piece.length;
    for (let start = 0; start < size; ) {
      const taken = Math.min(room, size - start);
      pieces.push(taken === size ? piece : piece.slice(start, start + taken));
      start += taken;
      room -= taken;
      if (!room || pieces.length >= 2 * FILES_PER_PART) {
        yield new Blob(pieces);
        [pieces, room] = [[], partBytes];
      }
    }
  }
  if (pieces.length) yield new Blob(pieces);
}

// fetch() reports no upload progress.
function post(url, body, { signal, onProgress } = {}) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    const abort = () => request.abort();
    signal?.addEventListener("abort", abort);
    request.open("POST", url);
    request.responseType = "json";
    request.setRequestHeader("X-CSRFToken", form.elements.csrfmiddlewaretoken.value);
    if (onProgress) request.upload.onprogress = (event) => onProgress(event.loaded);
    request.onloadend = () => {
      signal?.removeEventListener("abort", abort);
      const { status, response } = request;
      if (status === 0 || status >= 500) reject(new Error("The server stopped answering, or a file changed. Try again."));
      else if (status < 300 && response) resolve(response);
      else if (status === 413) reject(new Refusal("A proxy in front of the server must allow requests of 10 MB."));
      else reject(new Refusal(response?.error ?? "The server refused the upload. Reload this page and log in again."));
    };
    request.send(body);
  });
}

async function postPatiently(url, body, options) {
  for (const seconds of RETRY_SECONDS) {
    try {
      return await post(url, body, options);
    } catch (error) {
      if (error instanceof Refusal || options.signal.aborted) throw error;
      sent.textContent = "The connection was lost. Trying again…";
      await new Promise((resolve) => {
        setTimeout(resolve, seconds * 1000);
        options.signal.addEventListener("abort", resolve, { once: true });
      });
    }
  }
  return post(url, body, options);
}

function showProgress(done, total) {
  const megabytes = (bytes) => (bytes / 1e6).toLocaleString("en", { maximumFractionDigits: 1 });
  sending.querySelector("progress").value = total ? done / total : 0;
  sent.textContent = `${megabytes(Math.min(done, total))} of ${megabytes(total)} MB sent`;
}

async function upload(batch, fields, signal) {
  const size = batch.files.reduce((sum, file) => sum + file.size, 0);
  if (!size) throw new Refusal(`${batch.name} is empty.`);
  fields.delete("file");
  const announced = { name: batch.name, size, count: batch.files.length, is_folder: batch.isFolder };
  for (const [name, value] of Object.entries(announced)) fields.set(name, value);
  showProgress(0, size);
  const { url } = await post(form.dataset.start, fields);
  try {
    let number = 0, done = 0;
    for (const part of partsOf(batch)) {
      const onProgress = (loaded) => showProgress(done + loaded, size);
      await postPatiently(`${url}parts/${number++}/`, part, { signal, onProgress });
      done += part.size;
    }
    await postPatiently(`${url}finish/${number}/`, null, { signal });
  } catch (error) {
    post(`${url}discard/`).catch(() => {});
    throw error;
  }
  return url;
}

function setBusy(isBusy) {
  cancelling = isBusy ? new AbortController() : null;
  choices.disabled = isBusy;
  sending.hidden = !isBusy;
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const fields = new FormData(form);
  errorBox.hidden = true;
  setBusy(true);
  const { signal } = cancelling;
  try {
    const url = await upload(chosenBatch(), fields, signal);
    setBusy(false);
    location.assign(url);
  } catch (error) {
    setBusy(false);
    errorBox.textContent = error.message;
    errorBox.hidden = signal.aborted;
  }
});
zip.addEventListener("change", () => (folder.value = ""));
folder.addEventListener("change", () => (zip.value = ""));
document.getElementById("cancel").addEventListener("click", () => cancelling?.abort());
addEventListener("beforeunload", (event) => cancelling && event.preventDefault());
document.getElementById("folder-field").hidden = false;
