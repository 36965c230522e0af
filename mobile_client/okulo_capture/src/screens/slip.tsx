/** The slip that the person takes home, in their own language. */
import { useSignal } from "@preact/signals";
import { formatDate, wordsFor } from "../clinical/words.ts";
import { BackLink, Button, Choice } from "../components/controls.tsx";
import { dayOf, t } from "../language.ts";
import { slipAddress } from "../people/codes.ts";
import { personOf } from "../people/directory.ts";
import { drawSlip, modulesOf } from "../slip-picture.ts";
import { kept } from "../storage/records.ts";
import type { Session, Visit } from "../types.ts";
import { outcomeOf, slipLanguage, spokenBy } from "../visits/outlook.ts";
import { Facts, ResultScreen } from "./result.tsx";

function QrCode({ address }: { address: string }) {
  const modules = modulesOf(address);
  const squares = modules.flatMap((row, y) => row.map((isDark, x) => (isDark ? `M${x} ${y}h1v1h-1z` : "")));
  return (
    <svg
      viewBox={`0 0 ${modules.length} ${modules.length}`}
      role="img"
      aria-label={t("QR code")}
      shape-rendering="crispEdges"
    >
      <path d={squares.join("")} />
    </svg>
  );
}

/** Where the browser can't hand a picture to another app, it is saved for the worker to send. */
async function share(picture: File): Promise<void> {
  if (navigator.canShare?.({ files: [picture] })) {
    return navigator.share({ files: [picture] }).catch((error) => {
      if (error.name !== "AbortError") throw error;
    });
  }
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(picture), download: picture.name }).click();
}

export function SlipScreen({ session, visit }: { session: Session; visit: Visit }) {
  const chosen = useSignal(spokenBy(session, visit));
  const outcome = outcomeOf(session, visit);
  const wording = slipLanguage(chosen.value);
  if (!outcome || !wording) return <ResultScreen session={session} visit={visit} />;

  const person = personOf(visit.participant);
  const words = wordsFor(outcome, wording, dayOf(Date.now()));
  const { labels } = wording;
  const address = slipAddress(location.origin, person.id);
  const name = person.details?.name;
  const about: [string, string][] = [
    [labels.code, person.code],
    [labels.photographed, formatDate(dayOf(visit.startedAt), wording)],
  ];
  const { provisional } = words;
  const smallPrint = [...words.advice, [session.campaign_name, session.contact].filter(Boolean).join(" · ")];

  const sharePicture = async () => {
    // Isolated, so that a code or a phone number keeps its order in a line that runs from the right.
    const rows = (facts: [string, string][]) =>
      facts.map(([label, text]) => ({ text: `${label}: \u2068${text}\u2069` }));
    // No name: the picture stays in the gallery or the messages of a phone that may be lost.
    const paragraphs = [
      { text: words.title, bold: true },
      { text: provisional, bold: true },
      ...rows(about),
      { text: words.found },
      ...rows(words.eyes),
      { text: words.whatToDo, bold: true },
      ...rows(words.where),
      ...smallPrint.map((text) => ({ text })),
    ].filter(({ text }) => text);
    await share(
      new File([await drawSlip(paragraphs, address, wording.from_right)], `${person.code}.png`, { type: "image/png" }),
    );
  };
  const languages = Object.fromEntries((kept.wording.value?.languages ?? []).map(({ code, name }) => [code, name]));
  return (
    <>
      <BackLink to={`result/${visit.id}`} text={t("Back to the result")} />
      <Choice
        label={t("Language of the letter")}
        options={languages}
        value={wording.code}
        onValue={(code) => (chosen.value = code)}
      />
      <article class="card slip" lang={wording.code} dir={wording.from_right ? "rtl" : "ltr"}>
        <h1>{words.title}</h1>
        {provisional && <p class="strong">{provisional}</p>}
        <Facts rows={name ? [[labels.name, name], ...about] : about} />
        <p>{words.found}</p>
        <Facts rows={words.eyes} />
        <p class="headline">{words.whatToDo}</p>
        <Facts rows={words.where} />
        <QrCode address={address} />
        {smallPrint.map((text) => (
          <small key={text}>{text}</small>
        ))}
      </article>
      <div class="pair thumb">
        <button type="button" class="primary" onClick={() => print()}>
          {t("Print")}
        </button>
        <Button class="primary" onTap={sharePicture}>
          {t("Share")}
        </Button>
      </div>
    </>
  );
}
