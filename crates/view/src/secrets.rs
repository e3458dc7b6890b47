//! Tells what may be a secret, to keep it out of the work folder and of provenance files.

use std::sync::LazyLock;

use regex::Regex;

const NAMES: &str = "secret|passw|passphrase|credential|authorization|cookie|(api|access|private|account|app).?key";

pub fn names_secret(key: &str) -> bool {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        let whole = "(^|[^a-z])(auth|pwd|pass|ak|sk|dsn|envs?)$|headers|token$|^storage_options$";
        Regex::new(&format!("(?i){NAMES}|{whole}")).expect("valid")
    });
    let is_of_text = ["special_token", "eos_token", "bos_token", "pad_token"].iter().any(|it| key.ends_with(it));
    SECRET.is_match(key) && !is_of_text
}

/// Whether it has a URL with a user or a query, or gives a value to a secret's name.
pub fn holds_secret(text: &str) -> bool {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = format!(r#"(?i)://\S*(@|\?\S*=)|({NAMES}|token|pwd)[a-z_]*["']?\s*[=:]|bearer\s+\S{{8}}"#);
        Regex::new(&pattern).expect("valid")
    });
    SECRET.is_match(text)
}
