const key = "arbor:token";

/** Keeps the token of a printed link, and takes it out of the address bar and the history. */
export function adoptToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) {
    setToken(token);
    history.replaceState(null, "", location.pathname + location.search);
  }
}

/** @returns {string | null} */
export const getToken = () => localStorage.getItem(key);

/** @param {string | null} token null signs out. */
export function setToken(token) {
  if (token === null) localStorage.removeItem(key);
  else localStorage.setItem(key, token);
}
