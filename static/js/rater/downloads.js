// Clips are fetched whole before they play, so that a slow connection cannot stutter them.
import { request } from "./request.js";

const TIMEOUT_MS = 120_000;
const downloads = new Map();

export function download(url) {
  if (!downloads.has(url)) {
    const started = fetchAudio(url);
    started.catch(() => forget(url));
    downloads.set(url, started);
  }
  return downloads.get(url);
}

export function forget(url) {
  downloads.get(url)?.then(URL.revokeObjectURL, () => {});
  downloads.delete(url);
}

async function fetchAudio(url) {
  const { status, body } = await request(url, TIMEOUT_MS);
  if (status !== 200) throw Object.assign(new Error(`HTTP ${status}`), { status });
  return URL.createObjectURL(body);
}
