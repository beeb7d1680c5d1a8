// The report's three controls. The page reads whole without them.

for (const button of document.querySelectorAll(".command button")) {
  button.addEventListener("click", () => copy(button));
}

for (const button of document.querySelectorAll(".legend button")) {
  button.addEventListener("click", () => toggleSeries(button));
}

for (const select of document.querySelectorAll("select")) {
  select.addEventListener("change", () => showPanel(select));
}

/** @param {Element} button */
async function copy(button) {
  const command = button.previousElementSibling ?? button;
  try {
    await navigator.clipboard.writeText(command.textContent ?? "");
    button.textContent = "Copied";
  } catch {
    // A page that is served over plain HTTP has no clipboard.
    getSelection()?.selectAllChildren(command);
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
  setTimeout(() => button.replaceChildren("Copy"), 3000);
}

/** @param {Element} button */
function toggleSeries(button) {
  const shown = button.ariaPressed !== "true";
  const number = button.getAttribute("value");
  const section = button.closest("section") ?? document;
  for (const twin of section.querySelectorAll(`.legend [value="${number}"]`)) {
    twin.ariaPressed = String(shown);
  }
  for (const line of section.querySelectorAll(`[data-series="${number}"]`)) {
    line.classList.toggle("off", !shown);
  }
}

/** @param {HTMLSelectElement} select */
function showPanel(select) {
  const panels = select.closest(".menu")?.querySelectorAll(".panel") ?? [];
  for (const [index, panel] of [...panels].entries()) {
    panel.toggleAttribute("hidden", index !== select.selectedIndex);
  }
}
