// Keeps a page that `situate view` serves up to date: with a campaign's runs as they come, and with new results.

import { byId, fill, make } from "./dom.js";
import { ask, edition } from "./folder.js";
import { hasFailed } from "./rows.js";
import { counted } from "./words.js";

const PAUSE = 1000; // milliseconds

/** `refresh` draws the list again. The page is not replaced while the reader `isBusy` with a run. */
export async function follow(list, refresh, isBusy) {
  const progress = byId("progress"); // only a campaign's page has it
  const rows = new Map();
  let seen = 0;
  for (;;) {
    let status = null;
    try {
      status = await ask("status", progress ? { seen } : {});
      fill(byId("connection"));
    } catch (error) {
      fill(byId("connection"), `This page may be out of date, as situate view does not answer: ${error.message}`);
    }
    if (status && status.edition !== edition) {
      if (!isBusy()) return location.reload();
    } else if (status && progress) {
      for (const { key, row } of status.changes) {
        if (row) rows.set(key, row);
        else rows.delete(key);
      }
      seen = status.seen;
      list.runs = [...rows.values()];
      showProgress(progress, list.runs, status.planned);
      if (status.changes.length > 0) refresh();
    }
    if (!status?.has_more) await new Promise((resolve) => setTimeout(resolve, PAUSE));
  }
}

function showProgress(element, runs, planned) {
  const failed = runs.filter(hasFailed).length;
  const done = planned ? `${runs.length} of ${counted(Math.max(planned, runs.length), "run")}` : "No run";
  const text = `${done} so far${failed ? `, ${failed} with a failure` : ""}`;
  if (element.textContent === text) return;
  fill(element, text, planned > 0 && make("progress", { max: planned, value: runs.length }));
  byId("answer").className = failed ? "bad" : "unsure";
}
