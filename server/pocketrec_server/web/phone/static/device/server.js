// Requests to the server's phone routes.

const TIMEOUT_MS = 20_000;

/** `status` is 0 where no answer came. */
export class ServerError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const UNKNOWN = 401;
/** The phone was revoked, or its person erased. */
export const GONE = 410;

/** Gives the whole body as a Response. The time limit is on silence, for a large part may take long on a poor link. */
export async function request(identity, path, body) {
  const stop = new AbortController();
  let timer, response;
  const heard = () => {
    clearTimeout(timer);
    timer = setTimeout(() => stop.abort(), TIMEOUT_MS);
  };
  const chunks = [];
  try {
    heard();
    const headers = { "Content-Type": "application/json" };
    if (identity) headers.Authorization = `Bearer ${identity.device}.${identity.token}`;
    const options = { method: body ? "POST" : "GET", body: JSON.stringify(body), headers, signal: stop.signal };
    response = await fetch(`v1/${path}`, { ...options, credentials: "omit", redirect: "error" });
    const reader = response.body.getReader();
    for (let step; !(step = await reader.read()).done; heard()) chunks.push(step.value);
  } catch {
    throw new ServerError(0, "The server cannot be reached.");
  } finally {
    clearTimeout(timer);
  }
  const whole = new Response(new Blob(chunks));
  if (response.ok) return whole;
  // Only the server's own word counts: a proxy or a hotel's gateway may answer with any status.
  const { error } = await whole.json().catch(() => ({}));
  throw error
    ? new ServerError(response.status, error)
    : new ServerError(0, `The server does not answer (${response.status}).`);
}

export const ask = async (identity, path, body) => (await request(identity, path, body)).json();
