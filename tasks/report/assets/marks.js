// A reviewer's marks. They stay in the browser, and are saved as a file that the folder source reads.
(() => {
  const storageKey = `venet-marks-${document.body.dataset.course}`;
  const saveButton = document.getElementById("save-marks");
  let marks = {};

  const keyOf = ({ dataset }) => JSON.stringify([dataset.video, dataset.exercise]);

  function load() {
    try {
      marks = JSON.parse(localStorage.getItem(storageKey)) ?? marks;
    } catch {
      // Storage is off, so marks last as long as the page.
    }
  }

  function store() {
    try {
      localStorage.setItem(storageKey, JSON.stringify(marks));
    } catch {
      addEventListener("beforeunload", warnOfLoss);
    }
  }

  const warnOfLoss = (event) => event.preventDefault();

  function show() {
    for (const match of document.querySelectorAll("[data-exercise]")) {
      const verdict = marks[keyOf(match)]?.verdict ?? match.dataset.known;
      match.dataset.verdict = verdict;
      for (const button of match.querySelectorAll("[aria-pressed]")) {
        button.setAttribute("aria-pressed", button.value === verdict);
      }
    }
    const count = Object.keys(marks).length;
    saveButton.hidden = !count;
    saveButton.textContent = `Save ${count} mark${count === 1 ? "" : "s"}`;
  }

  for (const button of document.querySelectorAll(".marks button")) {
    button.addEventListener("click", () => {
      const match = button.parentElement;
      load(); // another tab may have added some
      if (marks[keyOf(match)]?.verdict === button.value) {
        delete marks[keyOf(match)];
      } else {
        const { video: video_id, exercise: exercise_id } = match.dataset;
        marks[keyOf(match)] = { video_id, exercise_id, verdict: button.value, reviewed_at: new Date().toISOString() };
      }
      store();
      show();
    });
  }

  saveButton.addEventListener("click", () => {
    const lines = Object.values(marks).map((mark) => `${JSON.stringify(mark)}\n`);
    const href = URL.createObjectURL(new Blob(lines, { type: "application/x-ndjson" }));
    Object.assign(document.createElement("a"), { href, download: "reviews.jsonl" }).click();
    document.getElementById("saved").hidden = false;
    removeEventListener("beforeunload", warnOfLoss);
  });

  for (const change of ["pageshow", "storage"]) {
    addEventListener(change, () => {
      load();
      show();
    });
  }
})();
