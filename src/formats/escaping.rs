//! How a cell is written as delimited text or as JSON, and which cells get a leading `'` so that a
//! spreadsheet shows them and does not run them.

use crate::platform::buffer::Buffer;
use crate::platform::text::{decode, is_letter, skip, trim};

/// Writes `cell` in quotes if it needs them, and with a leading `'` if `is_escaped`.
pub fn delimited_cell(cell: &[u8], delimiter: u8, is_escaped: bool, out: &mut Buffer) {
    let is_special = |byte: u8| (byte == delimiter) | matches!(byte, b'"' | b'\n' | b'\r');
    if cell.iter().fold(false, |any, &byte| any | is_special(byte)) {
        return quoted_cell(cell, is_escaped, out);
    }
    if is_escaped {
        out.push(b'\'');
    }
    out.extend(cell);
}

pub fn quoted_cell(cell: &[u8], is_escaped: bool, out: &mut Buffer) {
    out.extend(if is_escaped { b"\"'" } else { b"\"" });
    let (_, _, written) = csv_core::quote(cell, out.room(2 * cell.len()), b'"', b'\\', true);
    out.advance(written);
    out.push(b'"');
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

/// Every cell that [`Escaping::Formulas`] escapes has one of these bytes.
pub const FORMULA_MARKS: [u8; 4] = *b"=(|!";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Escaping {
    None,
    /// The cells that start with `=` or could call something, such as `@SUM(1)`, but not `@ann hi!`.
    Formulas,
    /// Every cell that starts as a formula may. A signed number is only a number.
    All,
}

impl Escaping {
    #[inline]
    pub fn applies_to(self, cell: &[u8]) -> bool {
        match self {
            Self::None => false,
            Self::Formulas => match skip(cell, b"") {
                [b'=', ..] => true,
                [b'+' | b'-' | b'@', rest @ ..] => could_call(rest),
                _ => false,
            },
            Self::All => match trim(cell) {
                _ if matches!(cell.first(), Some(b'\t' | b'\r')) => true,
                [b'+' | b'-', rest @ ..] => {
                    !rest.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b','))
                }
                [first, ..] => matches!(first, b'=' | b'@'),
                [] => false,
            },
        }
    }
}

/// Whether what follows a sign could call a function or a program, or open another workbook.
fn could_call(formula: &[u8]) -> bool {
    if memchr::memchr3(b'(', b'|', b'!', formula).is_none() {
        return false;
    }
    // These are found once, since searching the rest at every bracket would be quadratic.
    let last_operand = (0..formula.len()).rfind(|&at| starts_text_or_reference(&formula[at..]));
    let last_topic_end = formula.trim_ascii_end().windows(2).rposition(|pair| pair[0] == b'!');
    memchr::memchr3_iter(b'(', b'|', b'!', formula).any(|at| {
        let after = &formula[at + 1..];
        match formula[at] {
            b'(' => is_call(&formula[..at], after, last_operand > Some(at)),
            // Dynamic data exchange: `program|topic!item`.
            b'|' => matches!(skip(after, b""), [b'\'' | b'"', ..]) || last_topic_end > Some(at),
            // `[book]sheet!A1`, as opposed to the end of a sentence.
            _ => after.first().is_some_and(|&next| is_in_name(next) || b"$'".contains(&next)),
        }
    })
}

/// Whether the bracket between `before` and `after` opens a function's arguments, and not a remark.
/// `has_operand` says that a string or a cell's address follows, which prose rarely has.
fn is_call(before: &[u8], after: &[u8], has_operand: bool) -> bool {
    let unspaced = before.trim_ascii_end();
    let start = unspaced.iter().rposition(|&byte| !is_in_name(byte)).map_or(0, |at| at + 1);
    let (rest, name) = unspaced.split_at(start);
    if !name.iter().any(|&byte| is_letter(byte)) {
        return false;
    }
    let is_spaced = unspaced.len() < before.len();
    // A formula has an operator between two names, and prose has only a space.
    if rest.trim_ascii_end().last().is_some_and(|&byte| is_letter(byte)) {
        return !is_spaced && has_operand;
    }
    let is_like_a_function = !name.iter().any(u8::is_ascii_lowercase)
        && !after.first().is_some_and(|&byte| is_letter(byte));
    !is_spaced || has_operand || is_like_a_function
}

fn starts_text_or_reference(text: &[u8]) -> bool {
    match text {
        [b'"' | b'&', ..] | [b'$', b'A'..=b'Z' | b'a'..=b'z', ..] => true,
        [letter, b'0'..=b'9', ..] | [letter, b'$', b'0'..=b'9', ..] => letter.is_ascii_alphabetic(),
        [left, b':', right, ..] => left.is_ascii_alphabetic() && right.is_ascii_alphabetic(),
        _ => false,
    }
}

fn is_in_name(byte: u8) -> bool {
    is_letter(byte) || byte.is_ascii_digit() || matches!(byte, b'.' | b'_')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_is_spelled_as_serde_json_spells_it() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let letters = &['a', '\n', '"', '\\', 'é', '\u{7f}', '\t'][..rng.usize(1..8)];
            let text =
                String::from_iter((0..rng.usize(..400)).map(|_| rng.choice(letters).unwrap()));
            let mut out = Buffer::default();
            json_string(text.as_bytes(), &mut out);
            assert_eq!(out.bytes(), serde_json::to_vec(&text).unwrap());
        }
    }

    #[test]
    fn only_what_could_run_is_escaped() {
        for could_run in [
            " =hello",
            "@SUM(1)",
            "-1+sum(a)",
            "+ SUM (1,2)",
            "-СУММ(1)",
            "+LOG10(5)",
            "+hyperlink (\"http://a.example\")",
            "-\nwebservice\t(B2)",
            "- see this HYPERLINK(A1)",
            "+1 (555) +NOW()",
            "+cmd|x!A0",
            "- cmd | '/c calc' ! A0",
            "@a|b ! c",
            "+'[book.xlsx]Sheet'!$A$1",
        ] {
            assert!(Escaping::Formulas.applies_to(could_run.as_bytes()), "{could_run}");
        }
        for text in [
            "+1 (555) 010-0100",
            "+44(0)20 7946 0000",
            "@bob thanks!",
            "@ann (admin) | @bob!",
            "- check this (urgent)",
            "- milk (2)",
            "- TODO (later)",
            "- Done! Update the file(s)",
            "- move the king (A1)",
            "-(3)",
            "a=b(c)",
        ] {
            assert!(!Escaping::Formulas.applies_to(text.as_bytes()), "{text}");
        }
    }
}
