// The buttons that mark a match. Returns the function that points them at one.
function markButtons(container, player) {
  container.append(byId("marks").content.cloneNode(true));
  const part = (selector) => container.querySelector(selector);
  const [wholeSkill, startField, endField] = ["skill", "start", "end"].map((name) => part(`[name=${name}]`));
  let match = null;

  const isMine = (mark) => mark.reviewer?.toLowerCase() === reviewerName().toLowerCase();

  // The clip, with the times that a reviewer has given it since the last refresh.
  function clip() {
    const review = markStore.reviewOf(match);
    if (review?.scope !== "clip") return match;
    return { start_seconds: review.start_seconds, end_seconds: review.end_seconds };
  }

  function show() {
    if (!match) return;
    const review = markStore.reviewOf(match);
    for (const button of container.querySelectorAll("[aria-pressed]")) {
      button.setAttribute("aria-pressed", button.value === review?.verdict);
    }
    part(".review").hidden = !review;
    if (!review) return;
    const { start_seconds, end_seconds } = clip();
    const scopes = { skill: ", for the whole skill", clip: `, ${clock(start_seconds)}–${clock(end_seconds)}` };
    const who = isMine(review) ? " by you" : review.reviewer ? ` by ${review.reviewer}` : "";
    const pending = review.awaitsRefresh ? " What you have taken back here counts after the next refresh." : "";
    part(".review span").textContent = `Marked ${review.verdict}${who}${scopes[review.scope] ?? ""}.${pending}`;
    part("[value=none]").textContent = isMine(review) ? "Take back" : "Clear everyone's marks";
  }

  function takeBack() {
    const review = markStore.reviewOf(match);
    const reviewer = isMine(review) ? reviewerName() : null;
    return markStore.save(markOn(match, "none", { isForSkill: review.scope === "skill", reviewer }));
  }

  function mark(verdict) {
    const review = markStore.reviewOf(match);
    const isForSkill = wholeSkill.checked;
    const isRepeated = review?.verdict === verdict && isMine(review) && (review.scope === "skill") === isForSkill;
    if (isRepeated) return takeBack();
    return markStore.save(markOn(match, verdict, { isForSkill, times: verdict === "right" ? approvedTimes(clip()) : {} }));
  }

  const actions = {
    right: () => mark("right"),
    wrong: () => mark("wrong"),
    none: takeBack,
    start: () => (startField.value = clock(player.time())),
    end: () => (endField.value = clock(Math.ceil(player.time()))),
    times: () => markStore.save(markOn(match, "right", { times: typedTimes(startField, endField, clip()) })),
  };
  for (const button of container.querySelectorAll("button")) {
    button.addEventListener("click", () => attempt(actions[button.value]));
  }
  // The event "toggle" comes later, and could overwrite what a quick hand has already typed.
  part("summary").addEventListener("click", () => {
    const { start_seconds, end_seconds } = clip();
    [startField.value, endField.value] = start_seconds === null ? ["", ""] : [clock(start_seconds), clock(end_seconds)];
    part("[value=start]").hidden = part("[value=end]").hidden = !player?.canPlay();
  });
  addEventListener("marks", show);

  return (newMatch) => {
    match = newMatch;
    wholeSkill.checked = part("details").open = false;
    wholeSkill.parentElement.hidden = match.skill_size < 2;
    wholeSkill.nextElementSibling.textContent = `All ${match.skill_size} of its skill`;
    show();
  };
}
