// What the page knows of its output folder: the data within it, and what `situate view` tells if that serves it.

import { byId } from "./dom.js";

/** Of the folder, as it was when this page was served. Undefined for a page that is a file. */
export const edition = document.querySelector("meta[name=situate-view]")?.content;

/** The JSON that packing.py has deflated into the element with this id. */
export async function unpack(id) {
  const letters = atob(byId(id).textContent);
  const bytes = new Uint8Array(letters.length);
  for (let index = 0; index < letters.length; index++) bytes[index] = letters.charCodeAt(index);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

export async function ask(path, parameters) {
  const response = await fetch(`${path}?${new URLSearchParams(parameters)}`);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** A run's replay, or only the `problem` for which there is none. Null if this file had no room for it. */
export async function replayOf(row) {
  const held = row.replay === undefined ? null : await unpack(`replay-${row.replay}`);
  if (edition && (!held || held.is_cut)) {
    try {
      const served = await ask("replay", { run: row.key });
      return served.problem && held ? held : served;
    } catch (error) {
      return held ?? { problem: `\`situate view\` gave no replay: ${error.message}` };
    }
  }
  return held ?? (row.problem ? { problem: row.problem } : null);
}
