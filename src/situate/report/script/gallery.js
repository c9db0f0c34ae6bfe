// The filters of the gallery that `situate draw` writes. They are part of the address, so Back restores them.

import { address, readAddress } from "./address.js";
import { byId } from "./dom.js";
import { counted, folded, matcher } from "./words.js";

const filters = byId("filters");
const [words, tag, count] = ["input", "select", "output"].map((name) => filters.querySelector(name));

const pictures = [...document.querySelectorAll("figure")].map((figure) => {
  const parts = [...figure.querySelectorAll("title, text, img, figcaption")];
  const text = folded(parts.map((part) => part.alt ?? part.textContent).join(" "));
  return { figure, text, tags: JSON.parse(figure.dataset.tags) };
});

function filter() {
  const matches = matcher(words.value);
  for (const { figure, text, tags } of pictures) {
    figure.hidden = !matches(text) || (tag.value !== "" && !tags.includes(tag.value));
  }
  for (const section of document.querySelectorAll("section")) {
    section.hidden = !section.querySelector("figure:not([hidden])");
    document.querySelector(`nav a[href="#${section.id}"]`).hidden = section.hidden;
  }
  const shown = pictures.filter(({ figure }) => !figure.hidden).length;
  count.value = `${shown < pictures.length ? `${shown} of ` : ""}${counted(pictures.length, "picture")}`;
}

/** A section's anchor leaves the filters as they are. */
function followAddress() {
  const { view, parameters } = readAddress();
  if (parameters || !view) {
    words.value = parameters?.words ?? "";
    tag.value = parameters?.tag ?? "";
  }
  filter();
  if (parameters) filters.scrollIntoView();
}

filters.addEventListener("input", () => {
  history.replaceState(null, "", address("pictures", { words: words.value, tag: tag.value }));
  filter();
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === words) return;
  event.preventDefault();
  words.focus();
});
addEventListener("hashchange", followAddress);
filters.hidden = false;
followAddress();
