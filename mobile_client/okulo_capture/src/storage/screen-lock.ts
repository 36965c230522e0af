/** A secret that the phone's own hardware gives only for its screen lock, by WebAuthn's PRF extension. */
import { t } from "../language.ts";
import { type Bytes, random } from "./cipher.ts";

const ES256 = -7;
const RS256 = -257;

/** WebAuthn refuses a server that is known only by its IP address, as a camp's laptop is. */
export async function offersScreenLock(): Promise<boolean> {
  if (!("PublicKeyCredential" in window) || /^[\d.]+$|:/.test(location.hostname)) return false;
  return PublicKeyCredential.isUserVerifyingPlatformAuthenticatorAvailable();
}

function declined(cause: unknown): never {
  throw new Error(t("The screen lock was not confirmed. Try again."), { cause });
}

function unable(): never {
  throw new Error(t("This phone's screen lock can't protect names. Use a passphrase."));
}

/** Makes a credential. No server checks it, so its challenge only has to be there. */
export async function enlistScreenLock(username: string, salt: Bytes) {
  const publicKey: PublicKeyCredentialCreationOptions = {
    rp: { name: "Okulo" },
    user: { id: random(16), name: username, displayName: username },
    challenge: random(32),
    pubKeyCredParams: [ES256, RS256].map((alg) => ({ type: "public-key", alg })),
    authenticatorSelection: {
      authenticatorAttachment: "platform",
      residentKey: "preferred",
      userVerification: "required",
    },
    extensions: { prf: { eval: { first: salt } } },
  };
  const made = (await navigator.credentials.create({ publicKey }).catch(declined)) as PublicKeyCredential;
  const credential = new Uint8Array(made.rawId);
  const { prf } = made.getClientExtensionResults();
  if (!prf?.enabled) unable();
  // Some phones give the secret only when the credential is used.
  return { credential, secret: prf.results?.first ?? (await askScreenLock(credential, salt)) };
}

export async function askScreenLock(credential: Bytes, salt: Bytes): Promise<BufferSource> {
  const publicKey: PublicKeyCredentialRequestOptions = {
    challenge: random(32),
    allowCredentials: [{ type: "public-key", id: credential }],
    userVerification: "required",
    extensions: { prf: { eval: { first: salt } } },
  };
  const used = (await navigator.credentials.get({ publicKey }).catch(declined)) as PublicKeyCredential;
  return used.getClientExtensionResults().prf?.results?.first ?? unable();
}
