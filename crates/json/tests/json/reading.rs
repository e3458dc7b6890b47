//! What the reader says about bad input, and its limits.

use tamis_json::{MAX_BYTES, MAX_DEPTH, MAX_DIGITS, parse, parse_lines, parse_owned};

use crate::shown;

#[test]
fn errors_give_the_cause_and_the_place() {
    for (text, cause) in [
        ("", "expected a value, but the text ends at column 1"),
        ("{\"中\": 1", "expected `,` or `}`, but the text ends at column 8"),
        ("{'a': 1}", "expected a key in double quotes, found `'a'` at column 2"),
        ("{\"a\" 1}", "expected `:`, found `1` at column 6"),
        ("{\"a\": 1,}", "expected a key in double quotes, found `}` at column 9"),
        ("[{} {}]", "expected `,` or `]`, found `{` at column 5"),
        ("[1,\n  None]", "expected a value, found `None` at line 2, column 3"),
        ("[01]", "expected a value, found `01` at column 2"),
        ("[1}", "expected `,` or `]`, found `}` at column 3"),
        ("{} x", "expected nothing more, found `x` at column 4"),
        ("1\0", "expected nothing more, found `\\0` at column 2"),
        ("[\u{a0}1]", "expected a value, found `\\u{a0}1` at column 2"),
        ("[\"a\tb\"]", "the control character U+0009 is not escaped at column 4"),
        ("\"a\0b\"", "the control character U+0000 is not escaped at column 3"),
        ("[\"abc]", "no closing quote on its line for the string at column 2"),
        (r#""C:\data""#, "a backslash starts no valid escape at column 4"),
        (r#""\ud83d!""#, "`\\ud83d` is only half of a surrogate pair at column 2"),
        (r#""\\ud83d\udcc8""#, "`\\udcc8` is only half of a surrogate pair at column 9"),
    ] {
        assert_eq!(shown(parse(text.as_bytes())), format!("! the text is not valid JSON: {cause}"));
    }
    assert_eq!(shown(parse(b"\"\xc3\xa9\xe9\"")), "! the text is not UTF-8 at column 3");
}

#[test]
fn broken_lines_get_hints() {
    let mut lines = Vec::new();
    let block = b"\xef\xbb\xbf1\r\n\r\n\"\xe9\"\n{}\r{}\r\n{\n\"a\": 1}\n{\0}\0\n\xef\xbb\xbf[2]";
    parse_lines(block.into(), &Default::default(), |line, value| {
        lines.push(format!("{line} {}", shown(value).replace("the line is not ", "")))
    });
    let expected = [
        "0 1",
        "2 ! UTF-8 at column 2; save the file as UTF-8",
        "3 ! valid JSON: expected nothing more, found `{` at column 4; save the file with LF or CRLF line ends, not CR alone",
        "4 ! valid JSON: expected a key in double quotes, but the line ends at column 2; each line must hold one whole record",
        "5 ! valid JSON: expected nothing more, found `:` at column 4; each line must hold one whole record",
        "6 ! valid JSON: expected a key in double quotes, found `\\0` at column 2; save the file as UTF-8, not UTF-16",
        "7 [2]",
    ];
    assert_eq!(lines, expected);
}

#[test]
fn nesting_is_limited() {
    for (opener, closer) in [("[", "]"), ("{\"a\": ", "}")] {
        let nested = |depth| format!("{}1{}", opener.repeat(depth), closer.repeat(depth));
        let deepest = parse(nested(MAX_DEPTH).as_bytes()).unwrap();
        assert_eq!(shown(Ok(deepest.resolved().into_owned())), nested(MAX_DEPTH));
        assert_eq!(shown(Ok(deepest)), nested(MAX_DEPTH));
        let refusal =
            format!("! the text is nested more than 256 levels deep at column {}", opener.len() * MAX_DEPTH + 1);
        assert_eq!([MAX_DEPTH + 1, 100_000].map(|depth| shown(parse(nested(depth).as_bytes()))), [&*refusal; 2]);
    }
}

#[test]
fn the_digits_of_an_integer_are_limited() {
    let longest = format!("-{}", "9".repeat(MAX_DIGITS));
    assert_eq!(shown(parse(longest.as_bytes())), longest);
    assert_eq!(shown(parse(format!("{longest}9.0").as_bytes())), "-Infinity");
    let refusal = "! the text has an integer of more than 4300 digits at column 2; put it in quotes";
    assert_eq!(shown(parse(format!("[{longest}9]").as_bytes())), refusal);
}

#[test]
fn the_size_of_a_text_is_limited() {
    let refusal = "! the JSON value takes more than 1 GiB; split it into several records";
    assert_eq!(shown(parse_owned(vec![0; MAX_BYTES + 1])), refusal);
}
