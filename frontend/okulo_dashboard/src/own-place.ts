/** Offers this browser's time zone, and that zone's country, on a form where they are still to be chosen. */
export function offerOwnPlace(zones: HTMLSelectElement): void {
  const places: Record<string, [zone: string, country: string]> = JSON.parse(zones.dataset.places ?? "{}");
  const place = places[Intl.DateTimeFormat().resolvedOptions().timeZone];
  const countries = zones.form?.querySelector<HTMLSelectElement>("[name=country]");
  if (!place || !countries) return;
  zones.value ||= place[0];
  countries.value ||= place[1];
}
