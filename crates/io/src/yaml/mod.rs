//! YAML 1.1, as PyYAML reads it. Dates and times stay text.

mod scalar;

use std::collections::HashMap;

use saphyr_parser::{Event, Parser, StrInput, Tag};
use tamis_core::{Error, Map, Type, Value};

const MAX_DEPTH: usize = 128;
/// Aliases may add this many bytes of values, and ten times the text's length more.
const ALIAS_BYTES: usize = 64 << 20;

#[derive(Debug, Default)]
pub struct Document {
    pub value: Value,
    /// For each path of keys and list positions, in their text form, its line, from 1.
    pub lines: HashMap<Vec<String>, usize>,
    /// The first key that a mapping has twice, and its second line. The last value stands.
    pub repeated: Option<(String, usize)>,
}

#[derive(Debug)]
pub struct Fault {
    /// From 1.
    pub line: usize,
    /// Of kind `Usage`.
    pub error: Error,
}

impl Fault {
    pub fn in_file(self, name: &str) -> Error {
        self.error.at(format!("{name}:{}", self.line))
    }
}

/// The one document of `text`; null if there is none.
pub fn parse(text: &str) -> Result<Document, Fault> {
    let mut reader = Reader::new(text, Some(HashMap::new()));
    let value = reader.document()?.map_or(Value::Null, |(_, value)| value);
    match reader.document()? {
        Some((line, _)) => Err(fault(line, "a second YAML document starts here", "remove its `---` line")),
        None => Ok(Document { value, lines: reader.lines.unwrap_or_default(), repeated: reader.repeated }),
    }
}

/// Each document that is not null, with its first line. Nothing may be taken after a fault.
pub fn documents(text: &str) -> impl Iterator<Item = Result<(usize, Value), Fault>> {
    let mut reader = Reader::new(text, None);
    std::iter::from_fn(move || reader.document().transpose())
}

fn fault(line: usize, message: impl ToString, hint: &str) -> Fault {
    Fault { line, error: Error::usage(message.to_string()).hint(hint) }
}

/// A value, with what it would take if its aliases were written out.
#[derive(Clone)]
struct Node {
    value: Value,
    bytes: usize,
    depth: usize,
}

impl Node {
    fn of(value: Value) -> Self {
        Self { bytes: value.size(), depth: 0, value }
    }

    /// Counts `child` as part of this node.
    fn adopt(&mut self, child: Node) -> Value {
        self.bytes += child.bytes;
        self.depth = self.depth.max(child.depth + 1);
        child.value
    }
}

struct Reader<'a> {
    text: &'a str,
    events: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Node>,
    alias_bytes_left: usize,
    path: Vec<String>,
    lines: Option<HashMap<Vec<String>, usize>>,
    repeated: Option<(String, usize)>,
}

impl<'a> Reader<'a> {
    fn new(text: &'a str, lines: Option<HashMap<Vec<String>, usize>>) -> Self {
        let text = text.trim_start_matches('\u{feff}');
        let (events, alias_bytes_left) = (Parser::new_from_str(text), ALIAS_BYTES + 10 * text.len());
        Self { text, events, anchors: HashMap::new(), alias_bytes_left, path: Vec::new(), lines, repeated: None }
    }

    fn next(&mut self) -> Result<(Event<'a>, usize), Fault> {
        let cause = match self.events.next_event() {
            Some(Ok((event, span))) => return Ok((event, span.start.line())),
            Some(Err(cause)) => cause,
            None => return Ok((Event::StreamEnd, 0)),
        };
        let line = cause.marker().line();
        let mut nearby = self.text.lines().take(line).skip(line.saturating_sub(2));
        let hint = if nearby.any(|line| line.contains(['\u{a0}', '\u{3000}', '：'])) {
            "replace the no-break or full-width space or colon on this line or the one before with a plain one"
        } else {
            "indent with spaces, and quote text that has `: ` or starts with a sign such as `*` or `%`"
        };
        Err(fault(line, format!("not valid YAML: {}", cause.info()), hint))
    }

    fn document(&mut self) -> Result<Option<(usize, Value)>, Fault> {
        loop {
            match self.next()? {
                (Event::StreamEnd, _) => return Ok(None),
                (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => self.anchors.clear(),
                (event, line) => match self.node(event, line, 0)?.value {
                    Value::Null => {}
                    value => return Ok(Some((line, value))),
                },
            }
        }
    }

    fn node(&mut self, event: Event<'a>, line: usize, depth: usize) -> Result<Node, Fault> {
        let too_deep = || fault(line, format!("nested more than {MAX_DEPTH} levels deep"), "make it flatter");
        let (node, anchor) = match event {
            _ if depth > MAX_DEPTH => return Err(too_deep()),
            Event::Scalar(text, style, anchor, tag) => {
                let value = scalar::read(&text, style, tag.as_deref());
                (Node::of(value.map_err(|error| Fault { line, error })?), anchor)
            }
            Event::SequenceStart(anchor, tag) => (tagged(self.sequence(depth)?, tag.as_deref(), line)?, anchor),
            Event::MappingStart(anchor, tag) => (tagged(self.mapping(depth)?, tag.as_deref(), line)?, anchor),
            Event::Alias(anchor) => (self.alias(anchor, line)?, 0),
            _ => return Err(fault(line, "not valid YAML: a value is missing", "check the indentation")),
        };
        if depth + node.depth > MAX_DEPTH {
            return Err(too_deep());
        }
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn alias(&mut self, anchor: usize, line: usize) -> Result<Node, Fault> {
        let node = self.anchors.get(&anchor);
        let node = node.ok_or_else(|| fault(line, "the alias is inside the value that it names", "write it out"))?;
        let left = self.alias_bytes_left.checked_sub(node.bytes);
        let message = "aliases add more than the limit of 64 MiB and ten times the text";
        self.alias_bytes_left = left.ok_or_else(|| fault(line, message, "use fewer aliases of aliases"))?;
        Ok(node.clone())
    }

    /// Reads the value at `key`, which stands on `line`.
    fn child(&mut self, key: &Value, line: usize, start: (Event<'a>, usize), depth: usize) -> Result<Node, Fault> {
        if let Some(lines) = &mut self.lines {
            self.path.push(key.to_string());
            lines.insert(self.path.clone(), line);
        }
        let child = self.node(start.0, start.1, depth + 1);
        self.path.pop();
        child
    }

    fn sequence(&mut self, depth: usize) -> Result<Node, Fault> {
        let (mut node, mut items) = (Node::of(Value::Null), Vec::new());
        loop {
            match self.next()? {
                (Event::SequenceEnd, _) => return Ok(Node { value: items.into(), ..node }),
                start => items.push(node.adopt(self.child(&items.len().into(), start.1, start, depth)?)),
            }
        }
    }

    fn mapping(&mut self, depth: usize) -> Result<Node, Fault> {
        // Merged keys come first, and the mapping's own replace them.
        let (mut node, mut merged, mut own) = (Node::of(Value::Null), Map::new(), Map::new());
        loop {
            let (event, line) = self.next()?;
            if event == Event::MappingEnd {
                merged.extend(own);
                return Ok(Node { value: merged.into(), ..node });
            }
            let merges =
                matches!(&event, Event::Scalar(text, saphyr_parser::ScalarStyle::Plain, _, None) if text == "<<");
            let key = node.adopt(self.node(event, line, depth + 1)?);
            if matches!(key.type_of(), Type::List | Type::Map | Type::Set) {
                return Err(fault(line, format!("a key cannot be {}", key.kind()), "put it in quotes"));
            }
            let start = self.next()?;
            let value = node.adopt(self.child(&key, line, start, depth)?);
            if !merges {
                if own.contains_key(&key) {
                    self.repeated.get_or_insert((key.to_string(), line));
                }
                own.insert(key, value);
                continue;
            }
            for base in value.items().iter().rev() {
                let refusal = || fault(line, "`<<` takes a map or a list of maps", "give it an alias such as `*base`");
                merged.extend(base.as_map().ok_or_else(refusal)?.clone());
            }
        }
    }
}

fn tagged(node: Node, tag: Option<&Tag>, line: usize) -> Result<Node, Fault> {
    let Some(tag) = tag else { return Ok(node) };
    let pair = |item: &Value| match item.as_map()?.entries() {
        [(key, value)] => Some(Value::tuple(vec![key.clone(), value.clone()])),
        _ => None,
    };
    let value = match (scalar::standard(tag), &node.value) {
        (Some("seq"), Value::List(_)) | (Some("map"), Value::Map(_)) => Some(node.value),
        (Some("python/tuple"), Value::List(items)) => Some(Value::Tuple(items.clone())),
        (Some("omap" | "pairs"), Value::List(items)) => items.iter().map(pair).collect(),
        (Some("set"), Value::Map(map)) => Some(Value::set(map.keys().cloned())),
        _ => None,
    };
    Ok(Node { value: value.ok_or_else(|| Fault { line, error: scalar::misfit(tag) })?, ..node })
}
