// The page is whole without this script, which only chooses among the reviews and hides rows.
const byId = id => document.getElementById(id);
const inputs = ["quarter", "team", "status", "search"].map(byId);
const reviews = [...document.querySelectorAll(".review")];
const rows = [...document.querySelectorAll(".listing")].map(row => [row, `${row.textContent} ${row.dataset.words}`.toLowerCase()]);

function show() {
  const [quarter, team, status, search] = inputs.map(input => input.value);
  const review = reviews.find(each => each.dataset.quarter === quarter && each.dataset.team === team);
  byId("review").replaceChildren(review ?? "This team has no experiment in this quarter.");
  const words = search.toLowerCase().split(/\s+/);
  for (const [row, text] of rows) {
    row.hidden = !(
      ["", row.dataset.quarter].includes(quarter) && ["", row.dataset.team].includes(team)
      && ["", ...row.dataset.status.split(" ")].includes(status) && words.every(word => text.includes(word))
    );
  }
  for (const group of document.querySelectorAll("#rows section")) {
    const shown = group.querySelectorAll(".listing:not([hidden])").length;
    group.querySelector(".count").textContent = shown;
    group.hidden = !shown;
  }
  byId("none").hidden = rows.some(([row]) => !row.hidden);
}

byId("reviews").hidden = true;
for (const each of document.querySelectorAll(".choices")) each.hidden = false;
for (const input of inputs) input.addEventListener("input", show);
// A browser restores the choices when its reader comes back from a page.
addEventListener("pageshow", show);
