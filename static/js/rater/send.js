// Sends a page's answers until the server has them. It ignores a repeat, so resending is safe.
import { request } from "./request.js";

const TIMEOUT_MS = 15_000;
const LONGEST_WAIT_MS = 5_000;
const STORAGE_KEY = `unsent ${location.pathname}`;

// What an earlier visit to this link was still sending: { url, answers }.
export const unsent = () => withStorage((storage) => JSON.parse(storage.getItem(STORAGE_KEY)));

// `onWaiting` is told why each attempt failed: "offline" or "faulty".
export async function send(page, onWaiting) {
  // Another tab's answers may be waiting. They were first, so they go first, and are never written over.
  const earlier = unsent();
  if (earlier && JSON.stringify(earlier) !== JSON.stringify(page)) await deliver(earlier, onWaiting);
  return deliver(page, onWaiting);
}

async function deliver(page, onWaiting) {
  const kept = JSON.stringify(page);
  withStorage((storage) => storage.setItem(STORAGE_KEY, kept));
  for (let wait = 500; ; wait = Math.min(2 * wait, LONGEST_WAIT_MS)) {
    const reply = await post(page.url, page.answers);
    if (!reply.failure) {
      // Another tab may have put its own answers there since.
      withStorage((storage) => storage.getItem(STORAGE_KEY) === kept && storage.removeItem(STORAGE_KEY));
      return reply;
    }
    onWaiting(reply.failure);
    await new Promise((resolve) => setTimeout(resolve, wait));
  }
}

// The server knows what to show next, and says above it that the page had been answered.
export const leaveAnsweredPage = () => location.replace("?already-answered");

async function post(url, answers) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(answers) };
  const reply = await request(url, TIMEOUT_MS, options).catch(() => null);
  if (!reply) return { failure: "offline" };
  if ([404, 410].includes(reply.status)) return { next: null };
  if (![200, 400, 409].includes(reply.status) || reply.body.type !== "application/json") return { failure: "faulty" };
  return { ...JSON.parse(await reply.body.text()), alreadyAnswered: reply.headers.has("Already-Answered") };
}

function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    // Some browsers refuse storage. The answers then last as long as the page.
    return null;
  }
}
