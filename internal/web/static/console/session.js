import { adoptToken, getToken, setToken } from "../token.js";
import { refusedToken } from "./api.js";
import { Signal } from "./signal.js";
import { createContext, useContext } from "./ui.js";

adoptToken();
export const token = new Signal(getToken());

/** @param {string | null} value null signs out. */
export function signIn(value) {
  setToken(value);
  refusedToken.set(null);
  token.set(value);
}

// A printed link may be opened in a tab that already shows the console, and another tab may sign out.
for (const event of ["hashchange", "storage"]) {
  addEventListener(event, () => {
    adoptToken();
    token.set(getToken());
  });
}

export const ViewerContext = createContext(/** @type {import("./types.js").Viewer} */ ({ subject: "", role: "" }));
export const useViewer = () => useContext(ViewerContext);
export const useIsOperator = () => useViewer().role === "OPERATOR";
