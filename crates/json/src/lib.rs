//! JSON text to lazy values and back.
