// Fetches a reply and its whole body within a time limit. iOS 15 has no AbortSignal.timeout.
export async function request(url, timeoutMs, options = {}) {
  const controller = new AbortController();
  const timer = setTimeout(() => controller.abort(), timeoutMs);
  try {
    const response = await fetch(url, { ...options, signal: controller.signal });
    return { status: response.status, headers: response.headers, body: await response.blob() };
  } finally {
    clearTimeout(timer);
  }
}
