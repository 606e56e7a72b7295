// The theme is the system's, until the user picks the other.
const key = "arbor:theme";
const root = document.documentElement;
const system = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

root.dataset.theme = localStorage.getItem(key) ?? "";

export function switchTheme() {
  const next = (root.dataset.theme || system()) === "dark" ? "light" : "dark";
  root.dataset.theme = next === system() ? "" : next;
  localStorage.setItem(key, root.dataset.theme);
}
