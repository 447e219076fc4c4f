const query = document.getElementById("query");
const state = document.getElementById("state");
const shown = document.getElementById("shown");
const group = document.getElementById("group");
const plain = (text) => text.normalize("NFKC").toLowerCase();
const rows = [...document.querySelectorAll(".document")].map((row) => [row, plain(row.textContent)]);

let groupIds = null;

function filter() {
  const words = plain(query.value).split(/\s+/);
  for (const [row, text] of rows) {
    const inState = !state.value || row.dataset.state === state.value;
    const inGroup = !groupIds || groupIds.includes(row.dataset.id);
    row.hidden = !(inState && inGroup && words.every((word) => text.includes(word)));
  }
  shown.textContent = `${rows.filter(([row]) => !row.hidden).length} shown`;
}

function chooseGroup(link) {
  groupIds = link && JSON.parse(link.dataset.ids);
  group.hidden = !link;
  group.textContent = link ? `${link.querySelector("bdi").textContent} ×` : "";
  query.value = state.value = "";
  filter();
}

for (const link of document.querySelectorAll(".group[data-ids]")) {
  link.addEventListener("click", () => chooseGroup(link));
}
group.addEventListener("click", () => chooseGroup(null));
query.addEventListener("input", filter);
state.addEventListener("change", filter);
filter();
