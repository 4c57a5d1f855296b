// The review queue. One key settles a match, and the next is playing at once.
(() => {
  const KEYS = { r: "right", w: "wrong", s: "skip", u: "undo", p: "replay", "[": "start", "]": "end" };
  const asked = new URLSearchParams(location.search);
  const tab = sessionStorage.getItem("venet-tab") ?? randomId();
  const done = []; // for undo: each pair that was skipped, or marked
  let match = null;
  let player = null;
  let isBusy = false;

  const pairOf = ({ video_id, exercise_id }) => [video_id, exercise_id];
  const times = () => typedTimes(byId("start"), byId("end"), match);

  async function advance(again) {
    match = null; // if the server does not answer, no key may mark the old one twice
    const turn = await callServer("/api/queue", {
      browser: tab,
      topic_id: asked.get("topic") || null,
      skill_id: asked.get("skill") || null,
      skipped: done.filter((step) => !step.mark).map((step) => step.pair),
      again,
    });
    match = turn.match;
    const skipped = turn.skipped_count ? `, ${turn.skipped_count} skipped` : "";
    Object.assign(document.querySelector("progress"), { max: turn.total_count || 1, value: turn.done_count });
    byId("progress").textContent = `${turn.done_count} of ${turn.total_count} questions reviewed${skipped}`;
    byId("match").hidden = !match;
    byId("finished").hidden = Boolean(match);
    if (match) return show();
    byId("player").replaceChildren();
    byId("finished").textContent = !turn.total_count
      ? "No question is in both this topic and this skill."
      : skipped
        ? "Only skipped matches are left. Load the page again to see them."
        : "Nothing is left to review here. The next refresh puts the verdicts in force.";
  }

  function show() {
    Object.assign(byId("exercise"), { href: `../${match.page}`, textContent: match.name });
    Object.assign(byId("video"), { href: `../${match.video_page}`, textContent: match.video_name });
    byId("question").innerHTML = match.question;
    showPictures(byId("question"));
    byId("said").textContent = match.said;
    byId("facts").textContent = describeClip(match);
    byId("start").value = clock(match.start_seconds);
    byId("end").value = clock(match.end_seconds);
    byId("whole-skill").checked = false;
    player = makePlayer(byId("player"), match.player);
    player.goTo(match.start_seconds, { end: match.end_seconds, plays: true });
    scrollTo(0, 0);
  }

  function timesToSave() {
    const isEdited = byId("start").value !== clock(match.start_seconds) || byId("end").value !== clock(match.end_seconds);
    return isEdited ? times() : approvedTimes(match);
  }

  async function judge(verdict, isForSkill) {
    const mark = markOn(match, verdict, { isForSkill, times: verdict === "right" ? timesToSave() : {} });
    await markStore.save(mark);
    done.push({ pair: pairOf(match), mark });
    byId("last-action").textContent = `Saved as ${verdict}${isForSkill ? " for the skill" : ""}: ${match.name}`;
    await advance();
  }

  const actions = {
    right: (isForSkill) => judge("right", isForSkill),
    wrong: (isForSkill) => judge("wrong", isForSkill),
    skip() {
      done.push({ pair: pairOf(match) });
      byId("last-action").textContent = `Skipped: ${match.name}`;
      return advance();
    },
    async undo() {
      const step = done.at(-1);
      if (step?.mark) await markStore.save({ ...step.mark, verdict: "none", start_seconds: null, end_seconds: null });
      byId("last-action").textContent = step ? "Undone." : "There is nothing to undo.";
      if (done.pop()) await advance(step.pair);
    },
    replay: () => player.goTo(times().start_seconds, { end: times().end_seconds, plays: true }),
    start: () => (byId("start").value = clock(player.time())),
    end: () => (byId("end").value = clock(Math.ceil(player.time()))),
  };

  // A key that comes before the next match is shown would mark one that nobody has seen.
  async function act(name, hasShift) {
    if (isBusy) return;
    isBusy = true;
    await attempt(() => (match || name === "undo" ? actions[name](hasShift || byId("whole-skill").checked) : advance()));
    isBusy = false;
  }

  addEventListener("keydown", (event) => {
    const name = KEYS[event.key.toLowerCase()];
    const isTyping = event.target.matches("input:not([type=checkbox]), select");
    if (isTyping && ["Enter", "Escape"].includes(event.key) && !event.target.form) event.target.blur();
    const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && /^[a-z]$/i.test(event.key);
    if (!name || isTyping || isShortcut || event.metaKey || event.repeat) return;
    event.preventDefault();
    act(name, event.shiftKey);
  });
  for (const button of document.querySelectorAll("main button[value]")) {
    button.addEventListener("click", (event) => act(button.value, event.shiftKey));
  }
  for (const list of byId("choice").querySelectorAll("select")) list.value = asked.get(list.name) ?? "";
  sessionStorage.setItem("venet-tab", tab);
  act("show");
})();
