// The part of the address after `#` names a view and its parameters, as in `#runs?requirement=R2&show=v`.
// Python writes such addresses too, in html.py.

export function address(view, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value || value === 0);
  const query = new URLSearchParams(given).toString().replaceAll("%2F", "/");
  return `#${view}?${query}`;
}

/** A plain anchor has no parameters. */
export function readAddress() {
  const at = location.hash.indexOf("?");
  if (at < 0) return { view: location.hash.slice(1), parameters: null };
  const query = new URLSearchParams(location.hash.slice(at + 1));
  return { view: location.hash.slice(1, at), parameters: Object.fromEntries(query) };
}
