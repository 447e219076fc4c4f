const query = document.getElementById("query");
const state = document.getElementById("state");
const shown = document.getElementById("shown");
const plain = (text) => text.normalize("NFKC").toLowerCase();
const rows = [...document.querySelectorAll(".document")].map((row) => [row, plain(row.textContent)]);

function filter() {
  const words = plain(query.value).split(/\s+/);
  for (const [row, text] of rows) {
    const inState = !state.value || row.dataset.state === state.value;
    row.hidden = !(inState && words.every((word) => text.includes(word)));
  }
  shown.textContent = `${rows.filter(([row]) => !row.hidden).length} shown`;
}

query.addEventListener("input", filter);
state.addEventListener("change", filter);
filter();
