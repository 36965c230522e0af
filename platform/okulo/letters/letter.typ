// Sets the letters that page.py describes.
#let given = json(bytes(sys.inputs.given))
#let ink = rgb(20, 38, 44)
#let muted = rgb(86, 107, 115)
#let accent = rgb(11, 110, 117)

#let label-and-value((name, value)) = (text(fill: muted, name), value)

#let picture(each) = block(breakable: false, {
  strong(each.caption)
  block(above: 2mm, image(bytes(each.svg), width: 100%, height: 76mm, fit: "contain", alt: each.caption))
})

#let parts = (
  title: part => heading(level: 1, part.text),
  subtitle: part => heading(level: 2, part.text),
  paragraph: part => par(text(size: if part.at("prominent", default: false) { 1.15em } else { 1em }, weight: if part.bold { 700 } else { 400 }, part.text)),
  facts: part => grid(columns: (29%, 1fr), column-gutter: 4mm, row-gutter: 0.85em, ..part.rows.map(label-and-value).flatten()),
  pictures: part => grid(columns: (1fr, 1fr), gutter: 4mm, ..part.pictures.map(picture)),
  qr_code: part => block(breakable: false, grid(
    columns: (30mm, 1fr),
    gutter: 4mm,
    align: horizon,
    image(bytes(part.svg), width: 30mm, alt: part.caption),
    text(fill: muted, part.caption),
  )),
)

#set document(title: given.title)
// The leading leaves room for the marks that Thai, Myanmar and the Indic scripts stack above and below a line.
#set par(leading: 0.8em, spacing: 1.3em)
#show heading: set text(fill: accent)
#show heading: set block(above: 1.5em, below: 1.1em)
#show heading.where(level: 1): set text(size: 18pt)
#show heading.where(level: 2): set text(size: 13pt)

#for letter in given.letters {
  let is-small = letter.at("small_paper", default: false)
  set text(
    font: letter.fonts,
    size: if letter.at("large_print", default: false) { 12pt } else if is-small { 9.5pt } else { 10.5pt },
    fill: ink,
    lang: letter.language.split("-").first(),
    dir: if letter.from_right { rtl } else { ltr },
  )
  set page(
    paper: if is-small { "a6" } else { "a4" },
    margin: if is-small { (x: 8mm, top: 24mm, bottom: 18mm) } else { (x: 22mm, top: 28mm, bottom: 24mm) },
    header-ascent: if is-small { 4mm } else { 30% },
    header: if is-small {
      let (name, code, day) = letter.heading
      grid(columns: (1fr, auto), gutter: 2.5mm, grid.cell(colspan: 2, strong(name)), strong(code), day)
    } else {
      text(size: 9pt, fill: muted, grid(columns: (1fr, auto, auto), gutter: 8mm, ..letter.heading))
    },
    footer: text(size: 8pt, fill: muted, grid(columns: (1fr, auto), gutter: 4mm, letter.footnote, context counter(page).display())),
  )
  counter(page).update(1)
  if given.stamp != "" { par(text(size: 14pt, weight: 700, given.stamp)) }
  par(text(fill: muted, letter.sender))
  for part in letter.parts {
    parts.at(part.type)(part)
  }
  if letter.warning != "" { par(strong(letter.warning)) }
  pagebreak(weak: true)
}
