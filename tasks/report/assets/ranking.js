// Ranks videos and exercises for some words, from the index that tasks/report/word_index.py writes.
const rankEntries = (() => {
  const TITLE_WEIGHT = 2;
  const LOOSE_WEIGHT = 0.7; // for a word that is only begun, or only shares a root
  const LEAST_ROOT = 3;
  const MOST_ENDING = 5;
  const LEAST_COVERAGE = 0.6;
  const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}";
  const WORD = new RegExp(`[${UNSPACED}]|(?:(?![${UNSPACED}])[\\p{L}\\p{M}])+|\\p{Nd}+`, "gu");

  const folded = (word) => word.normalize("NFD").replace(/[\u0300-\u036f]/g, "");
  const wordsOf = (text) => (text.normalize("NFKC").toLowerCase().match(WORD) ?? []).map(folded);
  const entries = INDEX.entries.map(([title, page, detail, id, length]) => ({ title, page, detail, id, length }));
  const families = INDEX.families.map(([root, words, inTitles, inBodies]) => ({ root, words, inTitles, inBodies }));

  function likeness(family, word, mayBeBegun) {
    if (family.words.includes(word)) return 1;
    const isForm = family.root.length >= LEAST_ROOT && word.startsWith(family.root) && word.length - family.root.length <= MOST_ENDING;
    const isBegun = mayBeBegun && family.words.some((each) => each.startsWith(word));
    return /^\d/.test(word) || !(isForm || isBegun) ? 0 : LOOSE_WEIGHT;
  }

  // How well each entry has one word, by the entry's number.
  function fits(word, mayBeBegun) {
    const found = new Map();
    const note = (numbers, fit) => numbers.forEach((number) => found.set(number, Math.max(fit, found.get(number) ?? 0)));
    const isKnown = families.some((family) => family.words.includes(word));
    for (const family of families) {
      const fit = likeness(family, word, mayBeBegun);
      const isOnlyAlike = isKnown && fit < 1 && !family.words.some((each) => each.startsWith(word));
      if (!fit || isOnlyAlike) continue;
      note(family.inTitles, TITLE_WEIGHT * fit);
      note(family.inBodies, fit);
    }
    return found;
  }

  // The very title comes first, then titles that hold the words as they were typed.
  function titleRank(entry, phrase) {
    entry.phrase ??= wordsOf(entry.title).join(" ");
    return entry.phrase === phrase ? 2 : Number(` ${entry.phrase} `.includes(` ${phrase} `));
  }

  return (query) => {
    const words = wordsOf(query);
    const typed = query.trim().toLowerCase();
    if (!typed) return entries;
    const totals = new Map();
    let whole = 0;
    for (const word of new Set(words)) {
      const found = fits(word, word === words.at(-1));
      const rarity = Math.log(1 + entries.length / Math.max(found.size, 1));
      whole += found.size ? rarity : rarity / 2; // a word that nothing has may be a slip
      for (const [number, fit] of found) {
        const { score, covered } = totals.get(number) ?? { score: 0, covered: 0 };
        totals.set(number, { score: score + rarity * fit, covered: covered + rarity });
      }
    }
    const ranked = [];
    entries.forEach((entry, number) => {
      const { score, covered } = totals.get(number) ?? { score: 0, covered: 0 };
      const id = entry.id.toLowerCase();
      const hasWords = covered > 0 && covered >= LEAST_COVERAGE * whole;
      if (!hasWords && !id.includes(typed)) return;
      const rank = id === typed ? 3 : titleRank(entry, words.join(" "));
      ranked.push({ entry, rank, covered: Math.round(1000 * covered), score });
    });
    ranked.sort((a, b) => b.rank - a.rank || b.covered - a.covered || b.score - a.score || a.entry.length - b.entry.length);
    return ranked.map(({ entry }) => entry);
  };
})();
