//! Cells that keep their Arrow type while a step holds them as bytes, within one process.
//!
//! Those that come back one after another share an array, which is made when the first of them is read.

use std::borrow::Cow;
use std::cell::RefCell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, OnceLock, Weak};

use arrow_schema::DataType;
use indexmap::IndexMap;
use parking_lot::{Mutex, RwLock};
use tamis_core::{Lazy, LazyStore, Type, Value};

use super::cell::Column;
use super::packed::{self, Unpacker};
use super::typed::shows_type;

/// One cell keeps all of its array alive.
const MOST_CELLS: usize = 4096;
const MOST_BYTES: usize = 64 << 10;

/// Every type that has been held, with its plain type. The bytes name a type by its place here.
static TYPES: LazyLock<RwLock<IndexMap<DataType, DataType>>> = LazyLock::new(RwLock::default);

thread_local! {
    /// By the number of a type, the cells that this thread is adding to.
    static OPEN: RefCell<Vec<Weak<Returned>>> = const { RefCell::new(Vec::new()) };
}

#[derive(Debug)]
struct Returned {
    number: usize,
    /// Until the column is made.
    cells: Mutex<Option<Unpacker>>,
    bytes: AtomicUsize,
    cell_bytes: AtomicUsize,
    column: OnceLock<Arc<Column>>,
}

/// The Arrow column whose cell it is. Its place is the row there.
#[inline]
pub fn column_of(lazy: &Lazy) -> Option<&Column> {
    lazy.store::<Column>().or_else(|| lazy.store().map(Returned::column))
}

/// The number of its type, if it is a cell whose value does not show that.
#[inline]
pub fn type_number(lazy: &Lazy) -> Option<usize> {
    let column = column_of(lazy)?;
    *column.type_number.get_or_init(|| {
        let data_type = Some(column.array.data_type()).filter(|it| !shows_type(it))?;
        let known = TYPES.read().get_index_of(data_type);
        known.or_else(|| Some(packed::plain(data_type).map(|it| TYPES.write().insert_full(data_type.clone(), it))?.0))
    })
}

/// For a cell that has a [`type_number`].
pub fn pack(lazy: &Lazy, out: &mut Vec<u8>) {
    packed::pack(column_of(lazy).expect("it has a type").array.as_ref(), lazy.place as usize, out);
}

/// Takes one cell of the type `number` from the front of `bytes`.
pub fn unpack(number: usize, bytes: &mut &[u8]) -> Value {
    OPEN.with_borrow_mut(|open| {
        open.resize_with(open.len().max(number + 1), Weak::new);
        open[number].upgrade().and_then(|store| store.add(bytes)).unwrap_or_else(|| {
            let (cells, (taken, cell_bytes, column)) = (Unpacker::new(&TYPES.read()[number]), Default::default());
            let store = Arc::new(Returned { number, cells: Some(cells).into(), bytes: taken, cell_bytes, column });
            open[number] = Arc::downgrade(&store);
            store.add(bytes).expect("it is empty")
        })
    })
}

impl Returned {
    /// `None` if it is full, or has been read.
    fn add(self: Arc<Self>, bytes: &mut &[u8]) -> Option<Value> {
        let (mut lock, before, held) = (self.cells.lock(), bytes.len(), self.bytes.load(Relaxed));
        let cells = lock.as_mut().filter(|cells| cells.cells() < MOST_CELLS && held < MOST_BYTES)?;
        cells.push(bytes);
        let (count, held) = (cells.cells(), held + before - bytes.len());
        self.bytes.store(held, Relaxed);
        self.cell_bytes.store(held / count, Relaxed);
        drop(lock);
        Some(Value::Lazy(Lazy { store: self, place: count as u64 - 1 }))
    }

    fn column(&self) -> &Column {
        self.column.get_or_init(|| {
            let original = TYPES.read().get_index(self.number).expect("it was packed").0.clone();
            Column::new(self.cells.lock().take().expect("taken once").finish(&original))
        })
    }
}

impl LazyStore for Returned {
    fn value(&self, lazy: &Lazy) -> Value {
        self.column().value(lazy)
    }

    fn type_of(&self, row: u64) -> Type {
        self.column().type_of(row)
    }

    fn size(&self, _: u64) -> usize {
        self.cell_bytes.load(Relaxed)
    }

    fn field(&self, lazy: &Lazy, key: &str) -> Option<Value> {
        self.column().field(lazy, key)
    }

    fn text(&self, lazy: &Lazy) -> Option<Cow<'_, str>> {
        self.column().text(lazy)
    }

    fn length(&self, lazy: &Lazy) -> Option<usize> {
        self.column().length(lazy)
    }

    fn is_truthy(&self, lazy: &Lazy) -> bool {
        self.column().is_truthy(lazy)
    }
}
