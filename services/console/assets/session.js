// Asks for a token, and keeps it for as long as the tab is open.

const key = "sluice-token";
const [form, input, refusal, signOut] = ["sign-in", "token", "refusal", "sign-out"].map((id) => document.getElementById(id));
let asking = null;

export const token = () => sessionStorage.getItem(key);

/** Resolves once the user has given another token than the refused one. All callers share one question. */
export function replaceToken(refused, reason) {
  if (token() !== refused) return asking;
  sessionStorage.removeItem(key);
  asking ??= new Promise((resolve) => {
    refusal.textContent = `The token was refused: ${reason}`;
    refusal.hidden = !refused;
    form.hidden = false;
    signOut.hidden = true;
    input.focus();
    form.onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem(key, input.value.trim());
      form.reset();
      form.hidden = true;
      signOut.hidden = false;
      document.querySelector("main").focus();
      asking = null;
      resolve();
    };
  });
  return asking;
}

signOut.hidden = !token();
signOut.onclick = () => {
  sessionStorage.clear(); // the kept query and its rows too
  location.reload();
};
