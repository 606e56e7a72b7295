import { Callout, useTitle } from "./parts.js";
import { signIn } from "./session.js";
import { html, useState } from "./ui.js";

/** @param {{children: import("react").ReactNode}} props */
export const Gate = ({ children }) => html`<main className="gate"><div className="card"><img src="/static/icon.svg" alt="" />${children}</div></main>`;

/** @param {{refused: boolean}} props */
export function SignIn({ refused }) {
  useTitle("Sign in");
  const [text, setText] = useState("");
  const [malformed, setMalformed] = useState(false);

  /** @param {Event} event */
  function submit(event) {
    event.preventDefault();
    // People paste the whole header, or the whole printed link.
    const token = text.trim().replace(/^Bearer\s+|^\S*#token=/i, "");
    if (/^[!-~]+$/.test(token)) signIn(token);
    else setMalformed(true);
  }
  return html`
    <${Gate}>
      <h1>Sign in to Arbor</h1>
      <p className="muted">Open the link that <code>arbor dev</code> prints, or paste a token.</p>
      ${malformed
        ? html`<${Callout} tone="danger" role="alert" title="That is not a token"><p>A token is one word of ASCII characters.</p><//>`
        : refused && html`<${Callout} tone="danger" role="alert" title="The server refused the token"><p>It may be mistyped, expired or withdrawn.</p><//>`}
      <form onSubmit=${submit}>
        <label className="field">
          <span>Token</span>
          <input type="password" autoFocus required autoComplete="off" value=${text} onChange=${(/** @type {any} */ event) => setText(event.target.value)} />
        </label>
        <button className="primary">Sign in</button>
      </form>
      <small>This browser keeps the token until you sign out.</small>
    <//>`;
}
