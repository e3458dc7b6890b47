//! Python expressions, evaluated natively where they can be.
