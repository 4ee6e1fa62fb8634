// Draws a letter from the tree that src/core/letters/markdown/tree.ts describes.
// Every word of the letter comes as a string, and Typst never evaluates a string.

#let (setting, title, blocks) = json("letter.json")
#let (paper, fonts, has-bold, has-italic, colour, language, region, direction, images) = setting

#let ink = rgb("#21262e")
#let accent = rgb(colour)
#let hairline = 0.5pt + luma(200)
#let directions = (ltr: ltr, rtl: rtl)
#let alignments = (start: start, left: left, center: center, right: right)

// A template's header and footer reach 68pt into the page at most, so they need no more room than this.
#let margin = (x: 70pt, top: 84pt, bottom: 76pt)
#let room = if paper == "a4" { (width: 210mm, height: 297mm) } else { (width: 8.5in, height: 11in) }
#set page(..room, margin: margin)
#let room = (width: room.width - 2 * margin.x, height: room.height - margin.top - margin.bottom)

#set document(title: title)
#set text(font: fonts, size: 10.5pt, fill: ink, lang: language, region: region, dir: directions.at(direction))
// Lines are then equally far apart, whichever fonts they use. A value gets no space or hyphen that it did not have.
#set text(top-edge: 0.75em, bottom-edge: -0.25em, hyphenate: false, cjk-latin-spacing: none, overhang: false)
#set par(leading: 0.48em, spacing: 1.25em, linebreaks: "simple")
#set strong(delta: if has-bold { 300 } else { 0 })
#set list(indent: 0.6em, body-indent: 0.7em, marker: (text(fill: accent, "•"), text(fill: accent, "–")))
#set enum(indent: 0.4em, body-indent: 0.6em)
#show heading: set block(above: 1.7em, below: 0.95em)
#show heading: set text(size: 10.5pt, weight: if has-bold { "bold" } else { "regular" })
#show quote: it => {
  let bar = 2pt + accent.lighten(55%)
  let side = if text.dir == rtl { "right" } else { "left" }
  block(width: 100%, stroke: ((side): bar), inset: ((side): 1em, y: 0.3em), it.body)
}

// A font that has no bold face is thickened, and one that has no italic is slanted, as word processors do.
#let inked(body, paint, is-bold) = text(fill: paint, stroke: if is-bold and not has-bold { 0.03em + paint }, body)
#let slanted(body) = if has-italic { emph(body) } else {
  show regex("[!-~\u{a1}-\u{52f}\u{1e00}-\u{1fff}\u{2018}-\u{201f}]+"): it => {
    if text.dir == rtl { it } else { box(baseline: 0.25em, skew(ax: -11deg, it)) }
  }
  body
}
#let monospaced(body) = text(font: ("DejaVu Sans Mono", ..fonts), size: 0.88em, body)

// Only a stand-in is drawn, which has as many pixels as the image's number. The image then takes its place.
#let picture(node) = {
  let natural = images.at(node.image)
  let wanted = node.at("width", default: (points: natural.width))
  let width = if "share" in wanted { wanted.share * room.width } else { wanted.points * 1pt }
  let ratio = natural.height / natural.width
  let pixels = node.image + 1
  let drawn = image(
    bytes((0,) * pixels),
    format: (encoding: "luma8", width: pixels, height: 1),
    width: 100%,
    height: 100%,
    fit: "stretch",
    alt: if node.alt != "" { node.alt },
  )
  let widest = calc.min(width, room.width, 0.9 * room.height / ratio)
  // A cell or a list may have less room than the page.
  box(layout(region => {
    let width = calc.min(widest, region.width)
    block(width: width, height: width * ratio, if node.alt == "" { pdf.artifact(drawn) } else { drawn })
  }))
}

#let words(nodes, paint: ink, is-bold: false) = for node in nodes {
  let inner = words.with(paint: paint, is-bold: is-bold)
  if type(node) == str { [#node] }
  else if node.type == "strong" { strong(inked(inner(node.content, is-bold: true), paint, true)) }
  else if node.type == "emphasis" { slanted(inner(node.content)) }
  else if node.type == "link" {
    link(node.target, inked(underline(offset: 0.15em, inner(node.content, paint: accent)), accent, is-bold))
  }
  else if node.type == "joint" { box() }
  // In a style of its own it is a run of its own, which draws nothing, and leaves nothing in the extracted text.
  else if node.type == "control" { text(kerning: false, node.text) }
  else if node.type == "image" { picture(node) }
  else if node.type == "strike" { strike(inner(node.content)) }
  else if node.type == "code" { monospaced(inner(node.content)) }
}

#let headline(nodes) = inked(words(nodes, paint: accent, is-bold: true), accent, true)

#let has-link(nodes) = nodes.any(node => {
  type(node) != str and (node.type == "link" or has-link(node.at("content", default: ())))
})

// A header that is repeated on a later page is an artifact, in which PDF/UA allows no link.
#let tabulated((align, header, rows)) = {
  let head(cell) = table.cell(fill: accent.lighten(90%), strong(headline(cell)))
  block(above: 1.25em, below: 1.5em, table(
    columns: align.len(),
    align: align.map(name => alignments.at(name)),
    inset: (x: 0.75em, y: 0.5em),
    stroke: (x: none, y: hairline),
    ..if header != none {
      (table.header(repeat: not header.any(has-link), ..header.map(head)), table.hline(stroke: 0.8pt + accent))
    },
    ..rows.map(row => row.map(words)).flatten(),
  ))
}

#let drawn(nodes) = for node in nodes {
  set text(dir: directions.at(node.direction)) if "direction" in node
  if node.type == "paragraph" { par(words(node.content)) }
  else if node.type == "heading" {
    let size = (17pt, 13pt, 11.5pt).at(node.size - 1, default: 10.5pt)
    heading(level: node.level, text(size: size, headline(node.content)))
  } else if node.type == "list" {
    let spacing = if node.isTight { 0.6em } else { 1.25em }
    let items = node.items.map(item => { set par(spacing: spacing); drawn(item) })
    block(if node.start == none { list(spacing: spacing, ..items) } else {
      enum(spacing: spacing, start: node.start, ..items)
    })
  } else if node.type == "table" { tabulated(node) }
  else if node.type == "quote" { quote(block: true, drawn(node.blocks)) }
  else if node.type == "code" {
    block(width: 100%, fill: luma(244), inset: 0.8em, par(monospaced(text(dir: ltr, words(node.content)))))
  } else if node.type == "rule" { block(line(length: 100%, stroke: hairline)) }
  else if node.type == "pagebreak" { pagebreak(weak: true) }
}

#drawn(blocks)
