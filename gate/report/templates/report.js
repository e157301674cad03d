// The filters start hidden, so that a page without scripts shows no dead controls.
for (const list of document.querySelectorAll(".cases")) {
  const filters = list.querySelector(".filters");
  const [search, kind, count] = filters.querySelectorAll("input, select, output");
  const batches = [...list.querySelectorAll(".batch")];
  const texts = new Map();
  const textOf = (row) => {
    if (!texts.has(row)) texts.set(row, row.textContent.toLowerCase());
    return texts.get(row);
  };
  const apply = () => {
    const wanted = search.value.trim().toLowerCase();
    let shown = 0;
    let total = 0;
    for (const batch of batches) {
      const before = shown;
      for (const row of batch.tBodies[0].rows) {
        const fits = (!kind.value || row.className === kind.value) && (!wanted || textOf(row).includes(wanted));
        if (row.hidden === fits) row.hidden = !fits;
        shown += fits;
        total += 1;
      }
      batch.hidden = shown === before && !batch.tHead;
    }
    count.value = `${shown} of ${total} cases`;
  };
  filters.addEventListener("input", apply);
  filters.hidden = false;
  apply();
}
