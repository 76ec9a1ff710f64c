// The edits of files. This tab's own come first. The other store has every tab's, which outlast it.
const keyOf = (file) => `uavsim-texts ${file}`;
const draftsIn = (store, file) => JSON.parse(store.getItem(keyOf(file)) ?? "[]");

function put(store, file, drafts) {
  if (drafts.length) store.setItem(keyOf(file), JSON.stringify(drafts));
  else store.removeItem(keyOf(file));
}

// The `text`, and as `base` what the file held when the edits began; or neither.
export const unsavedText = (file) => draftsIn(sessionStorage, file)[0] ?? draftsIn(localStorage, file).at(-1) ?? {};

// In place of `earlier`, from which it was made. It throws if a store is full.
export function keepText(file, text, base, earlier) {
  const others = draftsIn(localStorage, file).filter((one) => one.text !== earlier && one.text !== text);
  put(sessionStorage, file, [{ text, base }]);
  put(localStorage, file, [...others, { text, base }]);
}

// With `only`, any other text stays, since it may be another tab's or newer.
export function forgetText(file, only) {
  for (const store of [sessionStorage, localStorage]) put(store, file, draftsIn(store, file).filter(({ text }) => (only ?? text) !== text));
}
