// When a control that had the keyboard goes away, the focus stays where it was: on what held the control.
// Never on another control, which a second press would set off.
const CHECK_MS = 100;
const isShown = (element) => element?.isConnected && element.checkVisibility() && !element.disabled;

const TYPING_MS = 2000;
let typedMs = -Infinity;

export const isInField = () => document.activeElement.matches("textarea, [contenteditable], input:read-write");
// Whoever types blind goes on for a while after the field has gone. Those keys must not drive.
export const isTyping = () => isInField() || performance.now() < typedMs + TYPING_MS;

function noteTyping({ key }) {
  if (["Tab", "Enter", "Escape", undefined].includes(key)) typedMs = -Infinity;
  else if (isTyping()) typedMs = performance.now();
}

export function keepFocus() {
  for (const name of ["keydown", "pointerdown"]) addEventListener(name, noteTyping, true);
  let trail = [];
  addEventListener("pointerdown", () => (trail = []), true);
  const note = () => {
    const active = document.activeElement;
    if (active === document.body || active.closest(".q-dialog, .q-menu, .q-notification")) return;
    trail = [];
    for (let step = active; step !== document.body; step = step.parentElement) trail.push(step);
  };
  addEventListener("keydown", note, true);
  addEventListener("focusin", () => trail.length && note(), true);
  setInterval(() => {
    const active = document.activeElement;
    if (!trail.length || (active !== document.body && isShown(active)) || document.querySelector(".q-dialog, .q-menu")) return;
    if (isShown(trail[0])) return trail[0].focus({ preventScroll: true });
    const around = trail.find(isShown);
    if (!around) return;
    // A list's row may have been made anew.
    const name = trail.find((step) => step.role === "group")?.ariaLabel;
    const place = [...around.querySelectorAll("[role=group]")].find((row) => name && row.ariaLabel === name && isShown(row)) ?? around;
    if (place.tabIndex < 0) place.tabIndex = -1;
    place.focus({ preventScroll: true });
  }, CHECK_MS);
}
