import { html } from "./dom.js";
import { empty, meter, section } from "./parts.js";
import { duration, number, sum } from "./words.js";

const HEADINGS = ["Slots now", "Weight", "Tasks", "Slot time", "CPU time", "GPU time"];

function userRow(user, recent) {
  const slots = `${number(user.slots)}${user.slot_limit ? ` of ${number(user.slot_limit)}` : ""}`;
  const times = [user.slot_time, user.cpu_time, user.gpu_time].map((time) => (time ? duration(time) : "–"));
  const share = `${recent > 0 ? Math.round((100 * user.recent) / recent) : 0}%`;
  return html(
    "tr",
    html("th", user.user),
    html("td", html("div.share", meter(user.recent, recent), share)),
    [slots, user.weight, number(user.tasks), ...times].map((cell) => html("td", cell)),
  );
}

export function usage({ usage: { users, scheduling } }) {
  const recent = sum(users, (user) => user.recent);
  if (!users.some((user) => user.tasks || user.slots))
    return section("Use by user", empty("No task has run yet."));
  return section(
    "Use by user",
    html("div.card.scrolls", html(
      "table",
      html("tr", ["User", "Recent share", ...HEADINGS].map((heading) => html("th.quiet", heading))),
      users.sort((a, b) => b.recent - a.recent).map((user) => userRow(user, recent)),
    )),
    html("p.quiet", "Recent use is slot time that fades with age. ", scheduling === "fair"
      ? "Scheduling is fair: who has had least for their weight goes first."
      : "Scheduling is first in, first out."),
  );
}
