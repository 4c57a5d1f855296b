// The heatmap, the transcript and the player of a video's page. Row 0 of the grid is the timeline.
(() => {
  const byId = (id) => document.getElementById(id);
  const rows = [...document.querySelector(".heatmap").rows];
  const grid = rows.map((row) => [...row.querySelectorAll("button")]);
  const segments = [...document.querySelectorAll(".transcript li")];
  const sides = [...document.querySelectorAll(".side")];
  const opening = byId("opening").firstElementChild;
  let player = document.querySelector("video");
  let [row, column] = [0, 0];

  function select(newRow, newColumn) {
    grid[row][column].tabIndex = -1;
    row = Math.max(0, Math.min(newRow, grid.length - 1));
    column = Math.max(0, Math.min(newColumn, segments.length - 1));
    grid[row][column].tabIndex = 0;
    const { url } = segments[column].dataset;
    segments.forEach((segment, place) => segment.classList.toggle("current", place === column));
    sides.forEach((side, place) => (side.hidden = place !== row - 1));
    const question = rows[row].querySelector(".snippet");
    sides[row - 1]?.querySelector(".question").replaceChildren(...question.cloneNode(true).childNodes);
    byId("when").textContent = segments[column].querySelector(".time").textContent;
    byId("said").textContent = segments[column].querySelector(".said").textContent || "Nothing is said.";
    Object.assign(byId("open"), { href: url, hidden: !url });
    byId("opening").hidden = Boolean(player) || !url;
  }

  function seek() {
    if (player) player.currentTime = Number(segments[column].dataset.start);
  }

  function play() {
    byId("detail").scrollIntoView({ block: "nearest" });
    seek();
    if (player) {
      player.play().catch(() => {}); // the next click may interrupt it
    } else if (opening.checked && segments[column].dataset.url) {
      byId("open").click();
    }
  }

  function playClip({ start, url }) {
    select(row, segments.findLastIndex((segment) => Number(segment.dataset.start) <= Number(start)));
    if (player) {
      player.currentTime = Number(start);
      player.play().catch(() => {});
    } else if (url) {
      window.open(url, "_blank", "noopener");
    }
  }

  function giveUpPlayer() {
    player.remove();
    player = null;
    byId("unplayable").hidden = false;
    select(row, column);
  }

  grid.forEach((buttons, y) =>
    buttons.forEach((button, x) => button.addEventListener("click", () => (select(y, x), play()))),
  );
  segments.forEach((segment, x) => segment.firstElementChild.addEventListener("click", () => (select(row, x), play())));
  document.querySelectorAll(".clip").forEach((clip) => clip.addEventListener("click", () => playClip(clip.dataset)));
  document.querySelector(".heatmap").addEventListener("keydown", (event) => {
    const moves = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
    const move = { ...moves, Home: [0, -Infinity], End: [0, Infinity] }[event.key];
    if (!move || event.altKey) return;
    event.preventDefault();
    select(row + move[0], column + move[1]);
    grid[row][column].focus();
  });

  // An exercise's page links to one cell, and to the start of its clip. Otherwise the best cell of the best exercise comes first.
  const asked = new URLSearchParams(location.hash.slice(1));
  const scores = (grid[1] ?? []).map((cell) => Number(cell.textContent));
  const firstRow = asked.has("exercise") ? rows.findIndex((each) => each.dataset.exercise === asked.get("exercise")) : 1;
  select(firstRow, Number.parseInt(asked.get("segment") ?? scores.indexOf(Math.max(...scores))) || 0);
  seek();
  if (player && Number.isFinite(Number(asked.get("t") ?? NaN))) player.currentTime = Number(asked.get("t"));
  player?.addEventListener("error", giveUpPlayer);
  if (player?.error) giveUpPlayer();

  try {
    opening.checked = localStorage.getItem("venet-opens") !== "false";
    opening.addEventListener("change", () => localStorage.setItem("venet-opens", opening.checked));
  } catch {
    // Storage is off, so the choice lasts as long as the page.
  }
})();
