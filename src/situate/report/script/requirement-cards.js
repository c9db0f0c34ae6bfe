// Narrows the requirements' cards to those with a tag.

import { address } from "./address.js";
import { byId, fill, make } from "./dom.js";
import { counted } from "./words.js";

export class RequirementCards {
  constructor(list) {
    this.list = list;
    this.section = byId("requirements");
  }

  show({ tag }) {
    let shown = 0;
    this.list.requirements.forEach(({ tags }, column) => {
      const isShown = !tag || tags.includes(tag);
      byId(`requirement-${column}`).hidden = !isShown;
      if (isShown) shown++;
    });
    const all = make("a", { href: address("requirements") }, "Show all");
    fill(byId("tagged"), tag && [`${counted(shown, "requirement")} with the tag `, make("b", {}, tag), ". ", all]);
  }
}
