// Output as a terminal would leave it: no colours, and only the last state of a redrawn line.

// ECMA-48: control strings, control sequences other than "erase in line", and other escapes.
const IGNORED = /\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\x1b\[(?![012]?K)[0-?]*[ -/]*[@-~]?|\x1b(?!\[)[ -/]*[0-~]?|[\x00-\x07\x0b\x0c\x0e-\x1a\x1c-\x1f\x7f]/g;
const MOVES = /[\r\b\x1b]/;
const STEPS = /\x1b\[[012]?K|./gsu;

function redrawn(line) {
  const cells = [];
  let at = 0;
  for (const [step] of line.matchAll(STEPS))
    if (step === "\r") at = 0;
    else if (step === "\b") at = Math.max(at - 1, 0);
    else if (step === "\x1b[1K") cells.fill(" ", 0, at + 1);
    else if (step === "\x1b[2K") cells.length = 0;
    else if (step[0] === "\x1b") cells.splice(at);
    else cells[at++] = step;
  return Array.from(cells, (cell) => cell ?? " ").join("");
}

export const plain = (text) =>
  text.replace(IGNORED, "").split("\n").map((line) => (MOVES.test(line) ? redrawn(line) : line)).join("\n");
