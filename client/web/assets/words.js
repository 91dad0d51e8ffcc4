// Numbers as people read them.

export const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 2 });
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (part, whole) => `${whole > 0 ? ((100 * part) / whole).toFixed(3) : 0}%`;
export const sum = (list, of) => list.reduce((total, item) => total + of(item), 0);
export const most = (list, of) => list.reduce((top, item) => Math.max(top, of(item)), 0);
export const byName = new Intl.Collator("en", { numeric: true }).compare;

const UNITS = [[86400, "d"], [3600, "h"], [60, "m"], [1, "s"]];

export function duration(seconds) {
  if (seconds <= 0) return "0s";
  if (seconds < 0.001) return `${Math.round(seconds * 1e6)}µs`;
  if (seconds < 1) return `${Number((seconds * 1000).toPrecision(seconds < 0.1 ? 2 : 3))}ms`;
  if (seconds < 10) return `${Number(seconds.toFixed(1))}s`;

  const whole = Math.round(seconds);
  const first = UNITS.findIndex(([size]) => whole >= size);
  const [[size, unit], smaller] = UNITS.slice(first);
  const rest = smaller ? Math.floor((whole % size) / smaller[0]) : 0;
  return `${number(Math.floor(whole / size))}${unit}${rest ? ` ${rest}${smaller[1]}` : ""}`;
}

export function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

export const ago = (moment, now) => (now - moment < 5 ? "just now" : `${duration(now - moment)} ago`);
