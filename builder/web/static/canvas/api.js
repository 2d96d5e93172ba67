// The calls of `builder/web/project_api.py`. Each gives `{ status, body }`, or throws `Unreachable`.

export class Unreachable extends Error {}

const KEEPALIVE_CHARACTERS = 16_000; // browsers let a request of up to 64 kB outlive its page

export const readProject = (id, revision) => call(`/api/projects/${id}${revision ? `?revision=${revision}` : ""}`);

export const sendOperations = (id, revision, operations) =>
  call(`/api/projects/${id}/edits`, { revision, operations: operations.map(({ was, ...operation }) => operation) });

export const createCopy = (project) => call("/api/projects?copy=true&origin=The+project", project);

// No `keepalive`: Chromium refuses it with a file from disk.
export const packFile = (file) => send(`/api/data?name=${encodeURIComponent(file.name)}`, { method: "POST", body: file }, 600_000);

function call(path, data) {
  const body = JSON.stringify(data);
  return send(path, body ? { method: "POST", body, keepalive: body.length < KEEPALIVE_CHARACTERS } : { cache: "no-store" }, 60_000);
}

async function send(path, options, patienceMs) {
  try {
    const response = await fetch(path, { ...options, signal: AbortSignal.timeout(patienceMs) });
    return { status: response.status, body: response.status === 204 ? null : await response.json() };
  } catch (cause) {
    throw new Unreachable("The server did not answer.", { cause });
  }
}
