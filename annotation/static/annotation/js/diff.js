// <text-diff> shows, word by word, how its <del> became its <ins>.

// Scripts without spaces are compared character by character.
const TOKEN = /\s+|[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]|[\p{L}\p{M}\p{N}_]+|./gsu;
// Beyond this many comparisons, everything between the first and last change counts as replaced.
const MOST_COMPARISONS = 2_000_000;
const CONTEXT = 120;
const FEW_CHANGES = 4;

class TextDiff extends HTMLElement {
  connectedCallback() {
    if (this.dir) return;
    this.dir = "auto";
    this.show(...["del", "ins"].map((tag) => this.querySelector(tag)?.textContent ?? ""));
  }

  show(before, after) {
    this.hidden = before === after;
    let runs = compare(before.match(TOKEN) ?? [], after.match(TOKEN) ?? []);
    if (this.classList.toggle("rewritten", isRewritten(runs, Math.max(before.length, after.length)))) {
      runs = [{ tag: "ins", text: after }, { tag: "del", text: before }];
    }
    const nodes = runs.map(({ tag, text }) =>
      tag ? Object.assign(document.createElement(tag), { textContent: text }) : shortened(text),
    );
    this.replaceChildren(...nodes);
  }
}

/** Word by word, a text with little left of it cannot be read in either version. */
function isRewritten(runs, length) {
  const kept = runs.reduce((sum, { tag, text }) => sum + (tag ? 0 : text.length), 0);
  return runs.filter(({ tag }) => tag).length > FEW_CHANGES && kept < length / 2;
}

function shortened(text) {
  if (text.length < 3 * CONTEXT) return text;
  const head = text.slice(0, CONTEXT).replace(/\s\S{0,20}$/, "");
  const tail = text.slice(-CONTEXT).replace(/^\S{0,20}\s/, "");
  return `${head} […] ${tail}`.toWellFormed();
}

function compare(before, after) {
  let [head, tail] = [0, 0];
  const shorter = Math.min(before.length, after.length);
  while (head < shorter && before[head] === after[head]) head += 1;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail += 1;
  const [old, fresh] = [before, after].map((tokens) => tokens.slice(head, tokens.length - tail));

  const runs = [];
  const add = (tag, tokens) => {
    if (!tokens.length) return;
    if (runs.at(-1)?.tag === tag) runs.at(-1).text += tokens.join("");
    else runs.push({ tag, text: tokens.join("") });
  };
  add("", before.slice(0, head));
  let [i, j] = [0, 0];
  for (const [nextI, nextJ] of commonTokens(old, fresh)) {
    // A space shared by two rewritten phrases would only chop them up.
    const isChanged = nextI > i || nextJ > j;
    if (isChanged && !old[nextI].trim() && old[nextI + 1] !== fresh[nextJ + 1]) continue;
    add("del", old.slice(i, nextI));
    add("ins", fresh.slice(j, nextJ));
    add("", [old[nextI]]);
    [i, j] = [nextI + 1, nextJ + 1];
  }
  add("del", old.slice(i));
  add("ins", fresh.slice(j));
  add("", before.slice(before.length - tail));
  return runs;
}

/** The places, in both lists, of their longest common subsequence. */
function* commonTokens(old, fresh) {
  if (old.length * fresh.length > MOST_COMPARISONS) return;
  const longest = Array.from({ length: old.length + 1 }, () => new Uint16Array(fresh.length + 1));
  for (let i = old.length - 1; i >= 0; i--) {
    for (let j = fresh.length - 1; j >= 0; j--) {
      longest[i][j] =
        old[i] === fresh[j] ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
    }
  }
  for (let [i, j] = [0, 0]; i < old.length && j < fresh.length; ) {
    if (old[i] === fresh[j]) yield [i++, j++];
    else if (longest[i + 1][j] >= longest[i][j + 1]) i += 1;
    else j += 1;
  }
}

customElements.define("text-diff", TextDiff);
