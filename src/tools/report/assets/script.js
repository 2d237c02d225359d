// Without this script the browser shows the same tooltips after a pause, and the system picks the theme.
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
