//! Wiki markup as plain text or as HTML.

use std::fmt::Write;
use std::sync::LazyLock;
use std::time::Duration;

use parse_wiki_text_2::{Configuration, ConfigurationSource, DefinitionListItemType, Node, TableCellType};
use quick_xml::escape::escape;
use tamis_core::{Error, Result};

/// Five times what MediaWiki takes.
const MOST_BYTES: usize = 10 << 20;
/// The parser goes back for each mark that is never closed, which can take any time.
const MOST_TIME: Duration = Duration::from_secs(10);
/// Of brackets, braces or a list's marks.
const MOST_DEPTH: usize = 200;
/// What walking or dropping a tree may need of the stack for each level.
const LEVEL_BYTES: usize = 1024;
/// The HTML tags that are passed on, without attributes.
const TAGS: [&str; 14] =
    ["b", "i", "u", "s", "em", "strong", "sub", "sup", "small", "big", "code", "blockquote", "del", "ins"];
/// The extensions whose contents are part of the text.
const SHOWN: [&str; 7] = ["nowiki", "pre", "math", "chem", "poem", "source", "syntaxhighlight"];

static WIKIPEDIA: LazyLock<Configuration> = LazyLock::new(|| {
    let hidden =
        ["ref", "references", "gallery", "timeline", "imagemap", "score", "graph", "mapframe", "templatestyles"];
    Configuration::new(&ConfigurationSource {
        category_namespaces: &["category", "分类", "分類", "kategorie", "catégorie", "categoría", "категория"],
        file_namespaces: &[
            "file", "image", "文件", "檔案", "档案", "图像", "圖像", "datei", "fichier", "archivo", "файл",
        ],
        extension_tags: &[&SHOWN[..], &hidden].concat(),
        link_trail: "abcdefghijklmnopqrstuvwxyz",
        magic_words: &["TOC", "NOTOC", "FORCETOC", "NOEDITSECTION", "DISAMBIG", "NOINDEX", "NOTC", "NOCC"],
        protocols: &["//", "ftp://", "http://", "https://"],
        redirect_magic_words: &["REDIRECT", "重定向"],
    })
});

fn depth(markup: &str) -> usize {
    let (mut open, mut most) = (0usize, 0);
    for line in markup.lines() {
        most = most.max(line.bytes().take_while(|byte| b"*#:;".contains(byte)).count());
        for pair in line.as_bytes().windows(2) {
            open = match pair {
                b"{{" | b"[[" | b"{|" => open + 1,
                b"}}" | b"]]" | b"|}" => open.saturating_sub(1),
                _ => continue,
            };
            most = most.max(open);
        }
    }
    most
}

pub fn render(markup: &str, is_html: bool) -> Result<String> {
    if markup.len() > MOST_BYTES || depth(markup) > MOST_DEPTH {
        return Err(Error::row(format!("the markup is over the limit of 10 MiB, or nested over {MOST_DEPTH} deep")));
    }
    // Closing marks that the parser takes for text make a tree deeper than `depth` says, but not than this.
    let levels = markup.bytes().filter(|byte| b"{[<".contains(byte)).count();
    if levels <= 2 * MOST_DEPTH {
        return parse_and_render(markup, is_html);
    }
    std::thread::scope(|threads| {
        let thread = std::thread::Builder::new().stack_size((1 << 20) + levels * LEVEL_BYTES);
        let thread = thread.spawn_scoped(threads, || parse_and_render(markup, is_html));
        let thread = thread.map_err(|cause| Error::row(format!("the markup has too many brackets: {cause}")))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn parse_and_render(markup: &str, is_html: bool) -> Result<String> {
    let parsed = std::panic::catch_unwind(|| WIKIPEDIA.parse_with_timeout(markup, MOST_TIME).ok()).ok().flatten();
    let parsed = parsed.ok_or_else(|| Error::row("the markup is too tangled to be parsed"))?;
    let mut page = Page { out: String::new(), is_html, open: Vec::new(), floor: 0 };
    page.paragraphs(&parsed.nodes);
    Ok(if is_html { page.out } else { tidy(&page.out) })
}

/// Without the blanks that left-out parts leave.
fn tidy(text: &str) -> String {
    let mut lines: Vec<_> = text.trim().lines().map(str::trim_end).collect();
    lines.dedup_by(|a, b| a.is_empty() && b.is_empty());
    lines.join("\n")
}

fn is_block(node: &Node) -> bool {
    use Node::*;
    matches!(
        node,
        ParagraphBreak { .. } | Heading { .. } | HorizontalDivider { .. } | Preformatted { .. } | Table { .. }
    ) || matches!(node, UnorderedList { .. } | OrderedList { .. } | DefinitionList { .. })
}

struct Page {
    out: String,
    is_html: bool,
    /// The inline tags that are open, and how many of them belong to outer elements.
    open: Vec<&'static str>,
    floor: usize,
}

impl Page {
    fn text(&mut self, text: &str) {
        self.out += &if self.is_html { escape(text) } else { text.into() };
    }

    fn mark(&mut self, html: std::fmt::Arguments) {
        if self.is_html {
            let _ = self.out.write_fmt(html);
        }
    }

    /// `after` ends it in plain text. An empty paragraph leaves nothing.
    fn element(&mut self, tag: &str, link: Option<String>, after: &str, fill: impl FnOnce(&mut Self)) {
        let (start, floor) = (self.out.len(), std::mem::replace(&mut self.floor, self.open.len()));
        self.mark(format_args!("<{tag}{}>", link.map(|it| format!(" href=\"{}\"", escape(it))).unwrap_or_default()));
        let inside = self.out.len();
        fill(self);
        self.close_from(self.floor);
        self.floor = floor;
        if tag == "p" {
            let text = self.out.split_off(inside);
            self.out += text.trim();
            if self.out.len() == inside {
                return self.out.truncate(start);
            }
        }
        self.mark(format_args!("</{tag}>"));
        self.out += if self.is_html { &after[..usize::from(after.starts_with('\n'))] } else { after };
    }

    fn close_from(&mut self, place: usize) -> Vec<&'static str> {
        let closed = self.open.split_off(place);
        closed.iter().rev().for_each(|tag| self.mark(format_args!("</{tag}>")));
        closed
    }

    /// Opens or closes a tag, or with `None` whichever it must.
    fn switch(&mut self, tag: &'static str, opens: Option<bool>) {
        let opened = match (self.open[self.floor..].iter().position(|it| *it == tag), opens) {
            (Some(place), None | Some(false)) => self.close_from(self.floor + place).split_off(1),
            (None, None | Some(true)) => vec![tag],
            _ => Vec::new(),
        };
        opened.iter().for_each(|tag| self.mark(format_args!("<{tag}>")));
        self.open.extend(opened);
    }

    fn paragraphs(&mut self, nodes: &[Node]) {
        for run in nodes.chunk_by(|a, b| !is_block(a) && !is_block(b)) {
            if is_block(&run[0]) { self.all(run) } else { self.element("p", None, "\n\n", |page| page.all(run)) }
        }
    }

    fn all(&mut self, nodes: &[Node]) {
        nodes.iter().for_each(|node| self.node(node));
    }

    fn list<'a>(&mut self, tag: &str, items: impl Iterator<Item = (&'a str, &'a Vec<Node<'a>>)>) {
        if !self.out.is_empty() && !self.out.ends_with('\n') {
            self.out.push('\n');
        }
        self.element(tag, None, "\n", |page| {
            items.for_each(|(tag, nodes)| page.element(tag, None, "\n", |it| it.all(nodes)))
        });
    }

    fn external_link(&mut self, nodes: &[Node]) {
        let Some((Node::Text { value, .. }, rest)) = nodes.split_first() else { return };
        let (address, label) = value.split_once(' ').unwrap_or((value, ""));
        self.element("a", Some(address.to_owned()), "", |page| {
            page.text(if label.is_empty() && rest.is_empty() && page.is_html { address } else { label });
            page.all(rest);
        });
    }

    fn node(&mut self, node: &Node) {
        let known = |name: &str| TAGS.into_iter().find(|tag| *tag == name);
        match node {
            Node::Text { value, .. } => self.text(value),
            Node::CharacterEntity { character, .. } => self.text(character.encode_utf8(&mut [0; 4])),
            Node::Bold { .. } => self.switch("b", None),
            Node::Italic { .. } => self.switch("i", None),
            Node::BoldItalic { .. } => {
                let order = if self.open.last() == Some(&"i") { ["i", "b"] } else { ["b", "i"] };
                order.into_iter().for_each(|tag| self.switch(tag, None));
            }
            Node::StartTag { name, .. } if name == "br" => self.out += if self.is_html { "<br>" } else { "\n" },
            Node::StartTag { name, .. } if let Some(tag) = known(name) => self.switch(tag, Some(true)),
            Node::EndTag { name, .. } if let Some(tag) = known(name) => self.switch(tag, Some(false)),
            Node::Tag { name, nodes, .. } if SHOWN.contains(&&**name) => self.all(nodes),
            Node::Link { target, text, .. } => {
                // With the dot, no title is taken for a scheme.
                let address = format!("./{}", target.replace('%', "%25").replace('?', "%3F").replace(' ', "_"));
                self.element("a", Some(address), "", |page| page.all(text));
            }
            Node::ExternalLink { nodes, .. } => self.external_link(nodes),
            Node::Heading { level, nodes, .. } => self.element(&format!("h{level}"), None, "\n\n", |it| it.all(nodes)),
            Node::Preformatted { nodes, .. } => self.element("pre", None, "\n\n", |page| page.all(nodes)),
            Node::HorizontalDivider { .. } => self.mark(format_args!("<hr>\n")),
            Node::UnorderedList { items, .. } => self.list("ul", items.iter().map(|item| ("li", &item.nodes))),
            Node::OrderedList { items, .. } => self.list("ol", items.iter().map(|item| ("li", &item.nodes))),
            Node::DefinitionList { items, .. } => {
                let tag = |kind| if kind == DefinitionListItemType::Term { "dt" } else { "dd" };
                self.list("dl", items.iter().map(|item| (tag(item.type_), &item.nodes)));
            }
            Node::Table { captions, rows, .. } => self.element("table", None, "\n", |page| {
                captions.iter().for_each(|it| page.element("caption", None, "\n", |page| page.all(&it.content)));
                for row in rows.iter().filter(|row| !row.cells.is_empty()) {
                    page.element("tr", None, "\n", |page| {
                        for cell in &row.cells {
                            let tag = if cell.type_ == TableCellType::Heading { "th" } else { "td" };
                            page.element(tag, None, "\t", |page| page.all(&cell.content));
                        }
                    });
                }
            }),
            _ => {}
        }
    }
}
