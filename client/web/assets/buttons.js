// A button acts on what it was drawn for, once.

const SETTLING_TIME = 600; // about as long as a hand takes to stop a click that it has begun

const underWay = new Set();
let pointer, arrival;

const buttonAtPointer = () => pointer && document.elementFromPoint(...pointer)?.closest("[data-action]");

// Rows move as jobs end, so `redraw` may bring another job's button to where the user is aiming.
export function watchingPointer(redraw) {
  const before = buttonAtPointer();
  redraw();
  const button = buttonAtPointer();
  if (before && button && button.dataset.to !== before.dataset.to) arrival = { button, at: performance.now() };
}

// `act` gets the button's data, and ends once the page shows what came of it.
export function listenToButtons(act, refuse) {
  addEventListener("pointermove", ({ clientX, clientY }) => (pointer = [clientX, clientY]));
  addEventListener("click", async ({ target, detail: clicks, timeStamp }) => {
    const { action, key } = target.dataset ?? {};
    if (!action || clicks > 1 || underWay.has(key)) return;
    if (clicks && target === arrival?.button && timeStamp - arrival.at < SETTLING_TIME)
      return refuse("that button had only just moved there, so nothing was done");
    underWay.add(key);
    await act({ ...target.dataset }).finally(() => underWay.delete(key));
  });
}
