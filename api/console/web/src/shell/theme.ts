const key = "holdfast-theme";

export function applyTheme(): void {
  document.documentElement.style.colorScheme = localStorage.getItem(key) ?? "";
}

/** Switches between light and dark. Choosing what the system has goes back to following it. */
export function switchTheme(): void {
  const opposite = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  if (localStorage.getItem(key) === opposite) localStorage.removeItem(key);
  else localStorage.setItem(key, opposite);
  applyTheme();
}
