// Where marks go: to the server at once or, in a static report, to the browser until they are saved as a file.
// No script works out which verdict is in force. A store's `reviewOf` gives what the server or the report has said.
const randomId = () => crypto.getRandomValues(new Uint32Array(1))[0].toString(36);
if (!memory.get("venet-browser")) memory.set("venet-browser", `browser-${randomId()}`);
const BROWSER = memory.get("venet-browser");

// Someone who gives no name is still told apart from the other reviewers.
const reviewerName = () => byId("reviewer").value.trim().replace(/\s+/g, " ") || BROWSER;
Object.assign(byId("reviewer"), { value: memory.get("venet-reviewer") ?? "", placeholder: "Your name" });
byId("reviewer").addEventListener("input", ({ target }) => memory.set("venet-reviewer", target.value));

function markOn(match, verdict, { isForSkill = false, times = {}, reviewer = reviewerName() } = {}) {
  const target = isForSkill ? { skill_id: match.skill_id } : { exercise_id: match.exercise_id, ...times };
  return { video_id: match.video_id, ...target, verdict, reviewer };
}

// The clip that a reviewer approves stays the clip, unless its times were only a guess.
function approvedTimes({ start_seconds, end_seconds, has_estimated_times }) {
  return end_seconds > start_seconds && !has_estimated_times ? { start_seconds, end_seconds } : {};
}

const publishedReview = (match) => match.verdict && match;
const announceMarks = () => dispatchEvent(new Event("marks"));

function serverStore() {
  const pairKey = ({ video_id, exercise_id }) => JSON.stringify([video_id, exercise_id]);
  let reviews = null;
  let filter = null;

  async function load() {
    if (!filter) return;
    const found = await callServer(`/api/verdicts?${new URLSearchParams(filter)}`);
    reviews = new Map(found.map((each) => [pairKey(each), each]));
    announceMarks();
  }

  // Another browser may have marked something in the meantime.
  addEventListener("focus", () => load().catch(() => {}));
  addEventListener("pageshow", ({ persisted }) => persisted && attempt(load));
  return {
    follow(pairs) {
      filter = pairs;
      attempt(load);
    },
    reviewOf: (match) => (reviews ? reviews.get(pairKey(match)) : publishedReview(match)),
    async save(mark) {
      await callServer("/api/marks", mark);
      await load();
    },
  };
}

function browserStore() {
  const storageKey = `venet-marks-${document.body.dataset.course}`;
  const button = byId("save-marks");
  const marks = () => Object.values(memory.get(storageKey) ?? {});
  const warnOfLoss = (event) => event.preventDefault();

  function showCount() {
    const count = marks().length;
    Object.assign(button, { hidden: !count, textContent: `Save ${count} mark${count === 1 ? "" : "s"}` });
    announceMarks();
  }

  // The last that was done here on the match's skill and on its question, the later one last.
  function lastMarksOn(match) {
    const byTime = (first, second) => first.reviewed_at.localeCompare(second.reviewed_at);
    const onVideo = marks().filter((mark) => mark.video_id === match.video_id).sort(byTime);
    const onSkill = onVideo.findLast((mark) => mark.skill_id === match.skill_id);
    const onQuestion = onVideo.findLast((mark) => mark.exercise_id === match.exercise_id);
    return onVideo.filter((mark) => mark === onSkill || mark === onQuestion);
  }

  // The file is named for its reviewer, so that it replaces nobody else's.
  button.addEventListener("click", () => {
    const lines = marks().map((mark) => `${JSON.stringify(mark)}\n`);
    const href = URL.createObjectURL(new Blob(lines, { type: "application/x-ndjson" }));
    const name = [...new Set([reviewerName(), BROWSER])].join("-").replace(/[^\p{L}\p{N}]+/gu, "-");
    element("a", { href, download: `reviews-${name}.jsonl` }).click();
    byId("saved").hidden = false;
    removeEventListener("beforeunload", warnOfLoss);
  });
  for (const change of ["pageshow", "storage"]) addEventListener(change, showCount);

  return {
    follow() {},
    // With no server, a reviewer sees the mark made here, else the report's verdict. The next refresh weighs the two.
    reviewOf(match) {
      const made = lastMarksOn(match);
      const mark = made.findLast((each) => each.verdict !== "none");
      if (mark) return { ...mark, scope: mark.skill_id ? "skill" : "start_seconds" in mark ? "clip" : "question" };
      const isNew = (each) => new Date(each.reviewed_at) > new Date(document.body.dataset.published);
      return publishedReview({ ...match, awaitsRefresh: made.some(isNew) });
    },
    async save(mark) {
      const key = JSON.stringify([mark.video_id, mark.exercise_id, mark.skill_id, mark.reviewer]);
      const all = { ...memory.get(storageKey), [key]: { ...mark, reviewed_at: new Date().toISOString() } };
      if (!memory.set(storageKey, all)) addEventListener("beforeunload", warnOfLoss);
      showCount();
    },
  };
}

const markStore = IS_SERVED ? serverStore() : browserStore();
