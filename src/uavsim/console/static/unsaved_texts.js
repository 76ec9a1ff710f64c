// The edits of scenario files. This tab's own come first. The other store has those of a tab that was closed.
const STORES = [sessionStorage, localStorage];
const keyOf = (file) => `uavsim-text ${file}`;

// The `text`, and as `base` what the file held when the edits began; or neither.
export const unsavedText = (file) => JSON.parse(STORES.map((store) => store.getItem(keyOf(file))).find(Boolean) ?? "{}");

// It throws if a store is full.
export function keepText(file, text, base) {
  for (const store of STORES) store.setItem(keyOf(file), JSON.stringify({ text, base }));
}

// With `only`, any other text stays, since it may be another tab's or newer.
export function forgetText(file, only) {
  for (const store of STORES) {
    const { text } = JSON.parse(store.getItem(keyOf(file)) ?? "{}");
    if ((only ?? text) === text) store.removeItem(keyOf(file));
  }
}
