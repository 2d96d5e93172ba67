// The calls of `builder/web/project_api.py`. Each gives `{ status, body }`, or throws `Unreachable`.

export class Unreachable extends Error {}

const KEEPALIVE_CHARACTERS = 16_000; // browsers let a request of up to 64 kB outlive its page

export const readProject = (id, revision) => call(`/api/projects/${id}${revision ? `?revision=${revision}` : ""}`);

export const sendOperations = (id, revision, operations) =>
  call(`/api/projects/${id}/edits`, { revision, operations: operations.map(({ was, ...operation }) => operation) });

export const createCopy = (project) => call("/api/projects?copy=true&origin=The+project", project);

export const packFile = (file) => call(`/api/data?name=${encodeURIComponent(file.name)}`, file);

async function call(path, data) {
  const body = data instanceof File ? data : JSON.stringify(data);
  const options = body ? { method: "POST", body, keepalive: (body.size ?? body.length) < KEEPALIVE_CHARACTERS } : { cache: "no-store" };
  try {
    const response = await fetch(path, { ...options, signal: AbortSignal.timeout(60_000) });
    return { status: response.status, body: response.status === 204 ? null : await response.json() };
  } catch (cause) {
    throw new Unreachable("The server did not answer.", { cause });
  }
}
