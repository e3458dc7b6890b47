//! What the engine and a worker say to each other. A request is followed by replies, of which the last ends it.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;
use tamis_core::{Object, Result, Value};
use tamis_spill::Codec;

use crate::values;

macro_rules! tags {
    ($($(#[$doc:meta])* $tag:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Tag { $($(#[$doc])* $tag,)* }

        pub const TAGS: &[Tag] = &[$(Tag::$tag,)*];
    };
}

tags! {
    /// A request: call this pickled function.
    Call,
    /// A request: `(step, the step itself)`. It ends with `(whether it flushes, whether it closes, its folder, the
    /// fields that it reads if they are known)`.
    Make,
    /// A request: `(step, records, their columns if those are to be filled, whether edits are wanted whatever the results)`. The records
    /// are a list, or the bytes of JSON objects.
    Rows,
    /// A request: `(step, the number of rows, their columns)`.
    Arrow,
    /// A request for some of what a step held back, as `Held` replies. None come once there is no more.
    Flush,
    Close,
    Exit,

    /// What a row's record has become in place, as a patch. Its result follows.
    ///
    /// A patch is `(value,)`, or a list of fields: each `(key, value)`, or the place of one that the row had.
    Edit,
    Keep,
    /// A patch.
    Become,
    /// A list of patches, and of the texts of failures.
    Expand,
    Fields,
    /// `(reason, fields)`.
    Drop,
    Failed,
    /// The records that a whole batch gives way to.
    Records,
    /// A batch's results by column: a list, Arrow's IPC bytes, or null for a column that is as it was.
    Columns,
    /// `(the place of its row among the step's, record, why it is dropped, why it failed)`.
    Held,

    /// A question from the worker, which waits for an `Answer` or a `Refusal`.
    Ask,
    Answer,
    Refusal,

    Done,
    /// The end of a batch that raised an exception.
    Raised,
    /// The end of a request, and of the run: `(message, hint)`.
    Fault,
}

impl Tag {
    pub fn is_end(self) -> bool {
        matches!(self, Tag::Done | Tag::Raised | Tag::Fault)
    }
}

pub type Message = (Tag, Value);

/// The items of a tuple that is known to have so many.
pub fn parts<const N: usize>(tuple: &Value) -> &[Value; N] {
    tuple.items().try_into().expect("both sides speak one protocol")
}

/// The engine, as a worker sees it.
pub trait Engine: Send + Sync {
    /// An error means that the run is over.
    fn tell(&self, reply: Message) -> Result<()>;

    fn ask(&self, question: Value) -> Result<Value>;
}

/// What runs the users' code.
pub trait Server: Send {
    fn serve(&mut self, request: Message, engine: &Arc<dyn Engine>) -> Result<()>;
}

/// A server in the engine's own process, on its way from Python.
pub struct Local(pub Mutex<Box<dyn Server>>);

impl Local {
    pub fn value(server: impl Server + 'static) -> Value {
        Value::object(Self(Mutex::new(Box::new(server))))
    }
}

impl fmt::Debug for Local {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.repr())
    }
}

impl Object for Local {
    fn type_name(&self) -> Cow<'static, str> {
        "server".into()
    }
}

/// A frame is its length, its tag, the length of its value, the value, and the objects that the value names.
pub const LENGTH_BYTES: usize = size_of::<u64>();

/// Appends what `fill` does, after its length.
fn sized(out: &mut Vec<u8>, fill: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<()> {
    out.extend([0; LENGTH_BYTES]);
    let start = out.len();
    fill(out)?;
    let length = (out.len() - start) as u64;
    out[start - LENGTH_BYTES..start].copy_from_slice(&length.to_le_bytes());
    Ok(())
}

/// What `sized` wrote at the front of `bytes`, and the rest. `None` until all of it is there.
pub fn split_sized(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = bytes.split_first_chunk()?;
    rest.split_at_checked(u64::from_le_bytes(*length) as usize)
}

pub fn encode((tag, value): &Message, out: &mut Vec<u8>) -> Result<()> {
    out.clear();
    sized(out, |out| {
        out.push(*tag as u8);
        let codec = Codec::default();
        sized(out, |out| codec.encode(value, out))?;
        codec.into_aside().iter().try_for_each(|object| Codec::default().encode(&values::describe(object)?, out))
    })
}

/// From a frame without its length.
pub fn decode(frame: &[u8]) -> Result<Message> {
    let (mut value, mut described) = split_sized(&frame[1..]).expect("a whole frame");
    let mut objects = Vec::new();
    while !described.is_empty() {
        objects.push(values::described(&Codec::default().decode(&mut described)?));
    }
    Ok((TAGS[usize::from(frame[0])], Codec::holding(objects).decode(&mut value)?))
}
