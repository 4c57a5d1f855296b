// The search box. Only a few rows are ever in the page, however many titles there are.
(() => {
  const FIRST_ROWS = 6;
  const MORE_ROWS = 100;
  const box = document.getElementById("search");
  const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  const entries = TITLES.map(([title, page, detail, id]) => ({ title, page, detail, words: folded(`${title} ${id}`) }));

  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  function fill(card, found, count) {
    const rows = found.slice(0, count).map(({ title, page, detail }) =>
      element("li", {}, element("a", { href: page, dir: "auto" }, title), element("span", { className: "muted" }, detail)),
    );
    card.querySelector("ul").replaceChildren(...rows);
    card.querySelector("[role=status]").textContent = found.length ? found.length.toLocaleString("en") : "none found";
    const more = card.querySelector("button");
    more.hidden = found.length <= count;
    more.onclick = () => {
      fill(card, found, count + MORE_ROWS);
      card.querySelectorAll("a")[count].focus();
    };
  }

  function search() {
    const words = folded(box.value).split(/\s+/);
    const found = entries.filter((entry) => words.every((word) => entry.words.includes(word)));
    for (const card of document.querySelectorAll(".found")) {
      fill(card, found.filter(({ page }) => page.startsWith(card.dataset.kind)), FIRST_ROWS);
    }
  }

  box.addEventListener("input", search);
  box.addEventListener("keydown", ({ key }) => key === "Enter" && document.querySelector(".found a")?.click());
  addEventListener("pageshow", search);
})();
