// The grid of segments against exercises. Its first row is the timeline, which has no match.
function makeHeatmap(table, onChoice) {
  const BANDS = 5;
  const frame = table.parentElement;
  const timeline = table.tHead.rows[0];
  const matchOf = new Map([[timeline, null]]);
  const cellsOf = (row) => [...row.querySelectorAll("button")];
  const rowOf = (match) => [...matchOf].find(([, each]) => each === match)?.[0];
  const columnCount = cellsOf(timeline).length;
  let selected = null;

  function cell(score, column) {
    const band = Math.min(Math.floor((score ?? 0) * BANDS), BANDS - 1);
    const button = element("button", { type: "button", tabIndex: -1, className: `heat-${band}` }, score?.toFixed(2) ?? "–");
    button.dataset.segment = column;
    return element("td", {}, button);
  }

  function addRow(match) {
    const snippet = element("div", { className: "snippet", innerHTML: match.question });
    const cells = Array.from({ length: columnCount }, (_, column) => cell(match.scores?.[column], column));
    const row = element("tr", {}, element("th", { scope: "row" }, element("b", {}, match.name), snippet), ...cells);
    row.dataset.exercise = match.exercise_id;
    matchOf.set(row, match);
    showVerdicts();
    return row;
  }

  function showVerdicts() {
    for (const [row, match] of matchOf) if (match) row.dataset.verdict = markStore.reviewOf(match)?.verdict ?? "";
  }

  // Only sideways, so that a playing video does not move the page under a reader.
  function reveal(button) {
    const [box, visible] = [button.getBoundingClientRect(), frame.getBoundingClientRect()];
    const left = visible.left + timeline.cells[0].offsetWidth;
    if (box.left < left || box.right > visible.right) frame.scrollLeft += (box.left + box.right - left - visible.right) / 2;
  }

  function choose(row, column, plays) {
    onChoice(matchOf.get(row), Math.max(0, Math.min(column, columnCount - 1)), plays);
  }

  table.addEventListener("click", ({ target }) => {
    const button = target.closest("button");
    if (button) choose(button.closest("tr"), Number(button.dataset.segment), true);
  });
  table.addEventListener("keydown", (event) => {
    const moves = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1], Home: [0, -Infinity], End: [0, Infinity] };
    if (!(event.key in moves) || event.altKey) return;
    event.preventDefault();
    const [[down, right], row] = [moves[event.key], selected.closest("tr")];
    choose(table.rows[row.rowIndex + down] ?? row, Number(selected.dataset.segment) + right, false);
    selected.focus();
  });
  addEventListener("marks", showVerdicts);

  return {
    add: (match) => table.tBodies[0].append(addRow(match)),
    // A match that has no row yet gets the top one, where it is in view.
    select(match, column) {
      if (!rowOf(match)) table.tBodies[0].prepend(addRow(match));
      const [row, hadFocus] = [rowOf(match), document.activeElement === selected];
      if (selected) selected.tabIndex = -1;
      selected = cellsOf(row)[column];
      selected.tabIndex = 0;
      for (const each of matchOf.keys()) each.setAttribute("aria-selected", each === row);
      if (hadFocus) selected.focus({ preventScroll: true });
      reveal(selected);
    },
    moveToTop: (match) => table.tBodies[0].prepend(rowOf(match)),
  };
}
