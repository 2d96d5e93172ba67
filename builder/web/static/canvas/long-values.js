// Packed files in drafts. A draft is written to localStorage, which works even as the page closes but holds only
// about 5 MB. So each packed file goes to IndexedDB, once, and the draft holds its key.

const KEPT_MS = 24 * 3600_000; // how long a value that no draft mentions is kept
const entries = new Map(); // from a value to its { key, at, stored }
let database;

/** The key that `value` is stored under, or null while it is not stored yet. The first call starts storing it. */
export function keyOf(value) {
  if (!(entries.get(value)?.at > Date.now() - KEPT_MS / 2)) {
    const entry = { key: fingerprint(value), at: Date.now(), stored: false };
    entries.set(value, entry);
    transact("readwrite", (store) => store.put({ key: entry.key, at: entry.at, value })).then(() => (entry.stored = true), console.warn);
  }
  return entries.get(value).stored ? entries.get(value).key : null;
}

export async function valueOf(key) {
  const { value, at } = await transact("readonly", (store) => store.get(key));
  entries.set(value, { key, at, stored: true });
  return value;
}

/** Delete the old values whose keys are not in `needed`. */
export async function sweep(needed) {
  await transact("readwrite", (store) => {
    const old = store.index("at").getAllKeys(IDBKeyRange.upperBound(Date.now() - KEPT_MS));
    old.onsuccess = () => old.result.filter((key) => !needed.includes(key)).forEach((key) => store.delete(key));
    return old;
  });
}

async function transact(mode, ask) {
  database ??= new Promise((resolve, reject) => {
    const opening = indexedDB.open("teachback");
    opening.onupgradeneeded = () => opening.result.createObjectStore("values", { keyPath: "key" }).createIndex("at", "at");
    opening.onsuccess = () => resolve(opening.result);
    opening.onerror = () => reject(opening.error);
  });
  const transaction = (await database).transaction("values", mode);
  const request = ask(transaction.objectStore("values"));
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = () => reject(transaction.error);
  });
}

/** The length and the FNV-1a hash. Browsers offer SHA-256 only over HTTPS and on localhost. */
function fingerprint(text) {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return `${text.length}-${hash >>> 0}`;
}
