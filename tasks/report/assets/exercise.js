// An exercise's page.
(() => {
  const containers = [...document.querySelectorAll("[data-match]")];
  const matches = containers.map((container) => JSON.parse(container.dataset.match));
  containers.forEach((container, position) => markButtons(container)(matches[position]));
  if (matches.length) markStore.follow({ exercise_id: matches[0].exercise_id });
  showPictures(document);
})();
