//! Writes one cell as delimited text or as JSON.

use crate::formats::Format;
use crate::platform::buffer::Buffer;
use crate::platform::text::decode;

pub fn delimiter_of(format: Format) -> u8 {
    if format == Format::Tsv { b'\t' } else { b',' }
}

/// Writes `cell` in quotes if it needs them, and with a leading `'` if `is_escaped`.
pub fn delimited(cell: &[u8], delimiter: u8, is_escaped: bool, out: &mut Buffer) {
    let is_special = |byte: u8| (byte == delimiter) | matches!(byte, b'"' | b'\n' | b'\r');
    if cell.iter().fold(false, |any, &byte| any | is_special(byte)) {
        return quoted(cell, is_escaped, out);
    }
    if is_escaped {
        out.push(b'\'');
    }
    out.extend(cell);
}

pub fn quoted(cell: &[u8], is_escaped: bool, out: &mut Buffer) {
    out.extend(if is_escaped { b"\"'" } else { b"\"" });
    let (_, _, written) = csv_core::quote(cell, out.room(2 * cell.len()), b'"', b'\\', true);
    out.advance(written);
    out.push(b'"');
}

/// What comes before a value in an object: `{` or `,`, and its key.
pub fn json_prefix(separator: char, name: &str) -> Vec<u8> {
    format!("{separator}{}:", serde_json::Value::from(name)).into_bytes()
}

pub fn json_string(text: &[u8], out: &mut Buffer) {
    let all =
        |is_allowed: fn(u8) -> bool| text.iter().fold(true, |all, &byte| all & is_allowed(byte));
    // Short cells seldom need an escape, and long ones such as prompts seldom lack one.
    if text.len() <= 256 && all(|byte| matches!(byte, b' '..=b'!' | b'#'..=b'[' | b']'..=b'~')) {
        out.push(b'"');
        out.extend(text);
        out.push(b'"');
    } else if all(|byte| (byte >= b' ') | (byte == b'\n')) && str::from_utf8(text).is_ok() {
        out.push(b'"');
        let mut start = 0;
        for special in memchr::memchr3_iter(b'\n', b'"', b'\\', text) {
            out.extend(&text[start..special]);
            out.extend(&[b'\\', if text[special] == b'\n' { b'n' } else { text[special] }]);
            start = special + 1;
        }
        out.extend(&text[start..]);
        out.push(b'"');
    } else {
        serde_json::to_writer(out, &decode(text)).expect("a string can be written to memory");
    }
}

#[test]
fn a_string_is_spelled_as_serde_json_spells_it() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let letters = &['a', '\n', '"', '\\', 'é', '\u{7f}', '\t'][..rng.usize(1..8)];
        let text = String::from_iter((0..rng.usize(..400)).map(|_| rng.choice(letters).unwrap()));
        let mut out = Buffer::default();
        json_string(text.as_bytes(), &mut out);
        assert_eq!(out.bytes(), serde_json::to_vec(&text).unwrap());
    }
}
