//! Operators and functions on records.

mod call;
mod control;
mod filter;
mod flat;
mod map;
mod object;
mod path;
mod step;

use tamis_core::Registry;

/// Registers operators by their names, alone and after the modules that SmartETL's revisions keep them in.
macro_rules! processors {
    ($registry:ident, $modules:tt: $($name:ident),+ $(,)?) => {
        $($registry.processor::<$name>(stringify!($name)).also(crate::processors!(@names $modules $name));)+
    };
    (@names [$($module:literal),*] $name:ident) => { &[$(concat!($module, ".", stringify!($name))),*] };
}
use processors;

pub fn register(registry: &mut Registry) {
    control::register(registry);
    filter::register(registry);
    flat::register(registry);
    map::register(registry);
    object::register(registry);
}
