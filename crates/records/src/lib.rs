//! Operators and functions on records.

mod call;
mod columns;
mod console;
mod control;
mod filter;
mod flat;
mod jsonpath;
mod map;
mod mapped;
mod object;
mod path;
mod pause;
mod step;
mod util;

use tamis_core::Registry;
pub use util::simplified;

/// Registers operators by their names, alone and after the modules that SmartETL's revisions keep them in.
macro_rules! processors {
    ($registry:ident, $modules:tt: $($name:ident),+ $(,)?) => {
        $($registry.processor::<$name>(stringify!($name)).also(crate::processors!(@names $modules $name));)+
    };
    (@names [$($module:literal),*] $name:ident) => { &[$(concat!($module, ".", stringify!($name))),*] };
}
use processors;

pub fn register(registry: &mut Registry) {
    console::register(registry);
    control::register(registry);
    filter::register(registry);
    flat::register(registry);
    map::register(registry);
    object::register(registry);
    pause::register(registry);
    util::register(registry);
}
