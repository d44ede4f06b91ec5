//! Text as people type it, in bytes that need not be UTF-8.

use std::borrow::Cow;

/// The length of the space that `text` starts with, or 0. Non-breaking and zero-width ones count.
#[inline]
pub fn space_len(text: &[u8]) -> usize {
    match text {
        [b' ' | b'\t'..=b'\r' | 0xA0, ..] => 1,
        [0xC2, 0xA0, ..] => 2,
        [0xE2, 0x80, 0x80..=0x8B | 0xAF, ..] | [0xE3, 0x80, 0x80, ..] | [0xEF, 0xBB, 0xBF, ..] => 3,
        _ => 0,
    }
}

/// Drops leading spaces and leading bytes that are among `separators`.
#[inline(always)]
pub fn skip<'a>(text: &'a [u8], separators: &[u8]) -> &'a [u8] {
    // Parsers call this between all tokens, and usually there is nothing to skip.
    match text.first() {
        Some(first) if !first.is_ascii_alphanumeric() => skip_some(text, separators),
        _ => text,
    }
}

fn skip_some<'a>(mut text: &'a [u8], separators: &[u8]) -> &'a [u8] {
    while let Some(first) = text.first() {
        match space_len(text) {
            0 if separators.contains(first) => text = &text[1..],
            0 => break,
            len => text = &text[len..],
        }
    }
    text
}

/// Drops the spaces at both ends.
pub fn trim(text: &[u8]) -> &[u8] {
    let mut text = skip(text, b"");
    if text.last().is_some_and(u8::is_ascii_graphic) {
        return text;
    }
    // A lone 0xA0 is a space in Latin-1, but in UTF-8 it may be the end of a letter.
    let is_utf8 = !text.contains(&0xA0) || std::str::from_utf8(text).is_ok();
    let is_space = |end: &[u8]| space_len(end) == end.len() && !(is_utf8 && end == b"\xA0");
    while let Some(start) =
        (text.len().saturating_sub(3)..text.len()).find(|&start| is_space(&text[start..]))
    {
        text = &text[..start];
    }
    text
}

/// The words of `text`, between spaces and `separators`.
pub fn words<'a>(mut text: &'a [u8], separators: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    std::iter::from_fn(move || {
        text = skip(text, separators);
        let ends_word = |at: usize| {
            // After another byte that is not ASCII, 0xA0 belongs to a letter such as `à`.
            let is_in_letter = || text[at] == 0xA0 && at > 0 && !text[at - 1].is_ascii();
            !matches!(text[at], b'-'..=b':' | b'A'..=b'z')
                && !is_in_letter()
                && (separators.contains(&text[at]) || space_len(&text[at..]) > 0)
        };
        let (word, rest) =
            text.split_at((0..text.len()).find(|&at| ends_word(at)).unwrap_or(text.len()));
        text = rest;
        (!word.is_empty()).then_some(word)
    })
}

/// Whether a byte may be part of a word, in any language.
pub fn is_letter(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || !byte.is_ascii()
}

/// Reads the digits that `text` starts with. A number too large for a `u32` becomes `u32::MAX`.
#[inline]
pub fn leading_number(mut text: &[u8]) -> Option<(u32, &[u8])> {
    let mut number = None;
    while let [digit @ b'0'..=b'9', rest @ ..] = text {
        let tens = number.unwrap_or(0u32).saturating_mul(10);
        number = Some(tens.saturating_add(u32::from(digit - b'0')));
        text = rest;
    }
    Some((number?, text))
}

/// Reads bytes as UTF-8 or, if they are not, as Windows-1252.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    std::str::from_utf8(bytes)
        .map_or_else(|_| encoding_rs::WINDOWS_1252.decode_without_bom_handling(bytes).0, Cow::from)
}

/// The start of `bytes`, short and with control characters escaped, for a message.
pub fn excerpt(bytes: &[u8]) -> String {
    const CHARACTERS: usize = 40;
    let mut end = bytes.len().min(4 * CHARACTERS + 4);
    while end > 4 * CHARACTERS && bytes.get(end).is_some_and(|byte| byte & 0xC0 == 0x80) {
        end -= 1;
    }
    let text = decode(&bytes[..end]);
    match text.char_indices().nth(CHARACTERS) {
        Some((cut, _)) => printable(&text[..cut]) + "...",
        None => printable(&text),
    }
}

/// Escapes the characters that would act on a terminal instead of showing.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_split_at_every_kind_of_space() {
        let found: Vec<_> = words(b" a,b\xC2\xA0c\xA0d\r\n\xE2\x80\xAFe ", b",").collect();
        assert_eq!(found, [b"a", b"b", b"c", b"d", b"e"]);
        assert!(words("voilà †x".as_bytes(), b"").eq(["voilà", "†x"].map(str::as_bytes)));
    }

    #[test]
    fn trimming_spares_a_letter_that_ends_like_a_space() {
        assert_eq!(trim(" voilà\u{a0} ".as_bytes()), "voilà".as_bytes());
        assert_eq!(trim("voilà".as_bytes()), "voilà".as_bytes());
        assert_eq!(trim(b"\xA0board\xA0"), b"board");
    }

    #[test]
    fn excerpts_are_short_and_harmless() {
        assert_eq!(excerpt(b"\x1b[2Jcaf\xE9\n"), "\\u{1b}[2Jcafé\\n");
        assert_eq!(excerpt("€".repeat(99).as_bytes()), "€".repeat(40) + "...");
    }
}
