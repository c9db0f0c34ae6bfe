// Shows a long list one page at a time, and ties a section's controls to the address.

export class Pager {
  /** Each control of the section has the name of its parameter. `change` takes new parameters, and how they came. */
  constructor(section, change) {
    this.box = section.querySelector(".scroll");
    this.controls = [...section.querySelectorAll(".controls [name]")];
    [this.previous, this.next] = section.querySelectorAll(".pager button");
    this.count = section.querySelector(".pager output");
    this.parameters = {};
    for (const control of this.controls) {
      control.addEventListener("input", () => {
        const parameters = { ...this.parameters, [control.name]: control.value, page: "" };
        change(parameters, { isTyped: control.type === "search" });
      });
    }
    const turn = (by) => (event) => {
      if (event.target.ariaDisabled !== "true") change({ ...this.parameters, page: this.page + by }, {});
    };
    this.previous.addEventListener("click", turn(-1));
    this.next.addEventListener("click", turn(1));
  }

  /** Returns the items of the page that the parameters ask for. */
  show(items, size, parameters) {
    if (parameters !== this.parameters) this.box.scrollTop = 0;
    this.parameters = parameters;
    for (const control of this.controls) {
      const value = parameters[control.name] ?? "";
      if (control.value !== value) control.value = value;
    }
    const pages = Math.max(1, Math.ceil(items.length / size));
    this.page = Math.min(Math.max(1, Number.parseInt(parameters.page, 10) || 1), pages);
    const first = (this.page - 1) * size;
    const shown = items.slice(first, first + size);
    this.count.textContent = shown.length ? `${first + 1}–${first + shown.length} of ${items.length}` : "none";
    // Not `disabled`, which would take the keyboard's focus away.
    this.previous.ariaDisabled = this.page === 1;
    this.next.ariaDisabled = this.page === pages;
    return shown;
  }
}
