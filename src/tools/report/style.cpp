#include <string_view>

#include "collbench/tools/report/page.hpp"

namespace collbench {

// The series' colours are Okabe and Ito's, which readers with any colour vision can tell apart.
std::string_view report_style() {
  return R"(
:root { color-scheme: light; --page: #fff; --ink: #1b1f24; --soft: #59636e; --rule: #dfe3e8;
  --panel: #f5f7f9; --blue: #0072b2; --sky: #56b4e9; --bad: #b34700; --warning: #8a6100; }
:root.dark { color-scheme: dark; --page: #14181d; --ink: #e8ecf0; --soft: #a3adb8; --rule: #323a44;
  --panel: #1d232a; --blue: #56b4e9; --sky: #2f86c4; --bad: #ff9a5c; --warning: #f0c84a; }
@media (prefers-color-scheme: dark) {
  :root:not(.light) { color-scheme: dark; --page: #14181d; --ink: #e8ecf0; --soft: #a3adb8;
    --rule: #323a44; --panel: #1d232a; --blue: #56b4e9; --sky: #2f86c4; --bad: #ff9a5c;
    --warning: #f0c84a; }
}
.c0 { color: var(--blue); } .c1 { color: #e69f00; } .c2 { color: #009e73; } .c3 { color: #cc79a7; }
.c4 { color: var(--ink); } .c5 { color: #d55e00; } .c6 { color: var(--sky); } .c7 { color: #8c959f; }
body { max-width: 1100px; margin: 0 auto; padding: 24px; background: var(--page); color: var(--ink);
  font: 15px/1.45 system-ui, sans-serif; }
header { display: flex; justify-content: space-between; align-items: start; gap: 16px; }
h1 { margin: 0; font-size: 26px; overflow-wrap: anywhere; }
h2 { margin: 28px 0 4px; padding-top: 14px; border-top: 1px solid var(--rule); font-size: 19px; }
p { margin: 0 0 6px; overflow-wrap: anywhere; }
footer { margin-top: 32px; }
button { padding: 4px 10px; border: 1px solid var(--rule); border-radius: 6px; font: inherit;
  background: var(--panel); color: var(--ink); white-space: nowrap; cursor: pointer; }
summary { margin: 4px 0; color: var(--soft); cursor: pointer; }
.aside { color: var(--soft); font-size: 13px; }
.findings { display: grid; grid-template-columns: max-content 1fr; gap: 4px 20px; margin: 0; }
.findings dd { margin: 0; }
.findings dt { font-weight: 600; }
.bad { color: var(--bad); } .warning { color: var(--warning); }
.pair { display: flex; flex-wrap: wrap; gap: 0 20px; }
#sizes figure { flex: 1 1 400px; max-width: min(540px, 100%); }
figure { max-width: 100%; margin: 14px 0; overflow-x: auto; break-inside: avoid; }
figcaption { margin-bottom: 6px; font-size: 14px; font-weight: 600; overflow-wrap: anywhere; }
figure > svg { display: block; width: 100%; }
figure > svg:has(.row) { min-width: 900px; }
text { fill: var(--ink); font-size: 12px; white-space: pre; pointer-events: none; }
.tick, .axis { fill: var(--soft); } .middle { text-anchor: middle; } .end { text-anchor: end; }
.on-dark { fill: #fff; } .on-bright { fill: #000; }
.grid { stroke: var(--rule); }
.line, .interval { fill: none; stroke: currentColor; }
.line { stroke-width: 1.8; } .dashed { stroke-dasharray: 6 4; } .interval { opacity: 0.7; }
.marker { fill: currentColor; stroke: transparent; stroke-width: 7; }
.bar { fill: currentColor; } .whisker { stroke: var(--ink); stroke-width: 1.3; }
.reach { fill: transparent; } .row:hover .reach { fill: #8882; }
.cell { stroke: var(--page); stroke-width: 0.6; }
.legend { display: flex; flex-wrap: wrap; gap: 2px 14px; margin: 4px 0 0; padding: 0 0 0 40px;
  list-style: none; font-size: 12px; overflow-wrap: anywhere; }
.legend svg { width: 14px; margin-right: 3px; vertical-align: -3px; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-size: 13px; }
th, td { padding: 4px 10px; border-bottom: 1px solid var(--rule); text-align: left; vertical-align: top; }
td { overflow-wrap: anywhere; min-width: 9ch; } td:first-child { min-width: 26ch; }
.number { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }
.marked { background: var(--panel); font-weight: 600; }
#tip { position: fixed; max-width: 480px; padding: 6px 9px; border-radius: 6px; font-size: 12px;
  background: var(--ink); color: var(--page); white-space: pre-line; overflow-wrap: anywhere;
  pointer-events: none; }
)";
}

// Without it, the browser shows the same values after a pause, and the system picks the theme.
std::string_view report_script() {
  return R"js(
const tip = document.getElementById("tip");
document.addEventListener("pointermove", (event) => {
  const shape = event.target.closest?.("figure > svg :is(.marker, .row, .cell)");
  tip.hidden = !shape;
  if (!shape) return;
  const title = shape.querySelector("title");
  if (title) {
    shape.setAttribute("aria-label", title.textContent);
    title.remove();
  }
  tip.textContent = shape.getAttribute("aria-label");
  tip.style.left = "0";
  const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
  const below = event.clientY + 16 + tip.offsetHeight < innerHeight;
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, room))}px`;
  tip.style.top = `${below ? event.clientY + 16 : event.clientY - 8 - tip.offsetHeight}px`;
});
const theme = document.getElementById("theme");
theme.hidden = false;
theme.addEventListener("click", () => {
  const root = document.documentElement;
  root.className = getComputedStyle(root).colorScheme === "dark" ? "light" : "dark";
});
)js";
}

}  // namespace collbench
