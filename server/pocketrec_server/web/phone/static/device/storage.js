// What the phone keeps: a few named values in IndexedDB. Each change is one transaction, whichever tab makes it.

const VERSION = 1;
const STORE = "values";
let opened;

function database() {
  opened ??= new Promise((resolve, reject) => {
    const request = indexedDB.open("pocketrec", VERSION);
    request.onupgradeneeded = () => request.result.createObjectStore(STORE);
    request.onerror = () => reject(request.error);
    request.onsuccess = () => {
      // Safari closes the database of an app that was long in the background.
      request.result.onclose = () => (opened = undefined);
      resolve(request.result);
    };
  });
  return opened;
}

async function transact(mode, work) {
  const transaction = (await database()).transaction(STORE, mode, { durability: "strict" });
  const committed = new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () => reject(new Error(`This phone's storage failed, and may be full. ${transaction.error}`));
  });
  const [result] = await Promise.all([work(transaction.objectStore(STORE)), committed]);
  return result;
}

const get = (store, name) =>
  new Promise((resolve) => (store.get(name).onsuccess = ({ target }) => resolve(target.result)));

export const read = (name) => transact("readonly", (store) => get(store, name));

/** Writes all of the values, or none. */
export const write = (values) =>
  transact("readwrite", (store) => Object.entries(values).forEach(([name, value]) => store.put(value, name)));

/** `edit` changes a value in place, and its result is returned. `others` are written with it. */
export const change = (name, edit, others = {}) =>
  transact("readwrite", async (store) => {
    const value = await get(store, name);
    if (value === undefined) throw new Error("This phone has left the server.");
    const result = edit(value);
    for (const [key, written] of Object.entries({ ...others, [name]: value })) store.put(written, key);
    return result;
  });

/** Deletes everything, the page's own settings included, and then writes `values`. */
export async function startAfresh(values) {
  await transact("readwrite", (store) => {
    store.clear();
    for (const [name, value] of Object.entries(values)) store.put(value, name);
  });
  for (const key of Object.keys(localStorage)) if (key.startsWith("pocketrec.")) localStorage.removeItem(key);
}
