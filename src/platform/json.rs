//! Finds where JSON values end, checking their syntax without building them.
//!
//! `serde_json` cannot do this job, since it refuses the `NaN` and `Infinity` that Python writes.
//! Each scanner takes the place where a value starts, and returns the place after it or else the
//! place of the first byte that is wrong. The text must be UTF-8.

use std::borrow::Cow;
use std::ops::Range;

use super::text::decode;

pub type Scanned<T = usize> = Result<T, usize>;

#[inline(always)]
pub fn skip_space(text: &[u8], mut at: usize) -> usize {
    while matches!(text.get(at), Some(b' ' | b'\t' | b'\n' | b'\r')) {
        at += 1;
    }
    at
}

/// The end of a string, and whether it has escapes.
#[inline(always)]
pub fn string_end(text: &[u8], start: usize) -> Scanned<(usize, bool)> {
    let is_hex = |digits: &[u8; 4]| digits.iter().all(u8::is_ascii_hexdigit);
    let (mut at, mut has_escapes) = (start + 1, false);
    loop {
        at = next_special(text, at);
        match text.get(at..).unwrap_or_default() {
            [b'"', ..] => return Ok((at + 1, has_escapes)),
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => at += 2,
            [b'\\', b'u', rest @ ..] if rest.first_chunk().is_some_and(is_hex) => at += 6,
            _ => return Err(at),
        }
        has_escapes = true;
    }
}

/// The end of a string whose escapes need no check. A walk passes over a long one at each level
/// of nesting, so this looks at whole blocks in a loop that the compiler vectorises.
fn skip_string(text: &[u8], start: usize) -> Scanned {
    const BLOCK: usize = 64;
    // Most strings are short, and have no escape.
    let mut at = next_special(text, start + 1);
    if text.get(at) == Some(&b'"') {
        return Ok(at + 1);
    }
    loop {
        // A quote after exactly one backslash is within the string.
        while let Some(window) =
            text.get(at.wrapping_sub(2)..).and_then(<[u8]>::first_chunk::<{ BLOCK + 2 }>)
        {
            let may_end = |at: usize| {
                (window[at + 2] == b'"') & ((window[at + 1] != b'\\') | (window[at] == b'\\'))
            };
            if (0..BLOCK).fold(false, |found, at| found | may_end(at)) {
                break;
            }
            at += BLOCK;
        }
        let quote = at + memchr::memchr(b'"', &text[at..]).ok_or(text.len())?;
        at = quote + 1;
        if text[..quote].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0 {
            return Ok(at);
        }
    }
}

/// The first quote, backslash or control character from `at` on, looked for eight bytes at a time.
#[inline(always)]
fn next_special(text: &[u8], mut at: usize) -> usize {
    const ONES: u64 = u64::MAX / 255;
    // Sets the top bit of the first byte that is below `limit`, and perhaps of later ones.
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word;
    let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
    while let Some(bytes) = text.get(at..).and_then(<[u8]>::first_chunk) {
        let word = u64::from_le_bytes(*bytes);
        let special = (below(word, b' ') | equal(word, b'"') | equal(word, b'\\')) & (ONES << 7);
        if special != 0 {
            return at + special.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    while text.get(at).is_some_and(|&byte| byte >= b' ' && byte != b'"' && byte != b'\\') {
        at += 1;
    }
    at
}

#[inline(always)]
fn digits_end(text: &[u8], start: usize) -> Scanned {
    let rest = text.get(start..).unwrap_or_default();
    let count = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    if count > 0 { Ok(start + count) } else { Err(start) }
}

#[inline(always)]
fn number_end(text: &[u8], start: usize) -> Scanned {
    let first_digit = start + usize::from(text[start] == b'-');
    let mut at = match text.get(first_digit) {
        Some(b'0') => first_digit + 1,
        _ => digits_end(text, first_digit)?,
    };
    if text.get(at) == Some(&b'.') {
        at = digits_end(text, at + 1)?;
    }
    if matches!(text.get(at), Some(b'e' | b'E')) {
        at = digits_end(text, at + 1 + usize::from(matches!(text.get(at + 1), Some(b'+' | b'-'))))?;
    }
    Ok(at)
}

#[inline(always)]
fn scalar_end<const CHECKS_STRINGS: bool>(text: &[u8], start: usize) -> Scanned {
    const WORDS: [&[u8]; 6] = [b"null", b"true", b"false", b"NaN", b"Infinity", b"-Infinity"];
    match text.get(start..).unwrap_or_default() {
        [b'"', ..] if CHECKS_STRINGS => string_end(text, start).map(|(end, _)| end),
        [b'"', ..] => skip_string(text, start),
        [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] => number_end(text, start),
        rest => Ok(start + WORDS.iter().find(|word| rest.starts_with(word)).ok_or(start)?.len()),
    }
}

#[inline(always)]
pub fn value_end(text: &[u8], start: usize) -> Scanned {
    any_end::<true>(text, start)
}

#[inline(always)]
fn any_end<const CHECKS_STRINGS: bool>(text: &[u8], start: usize) -> Scanned {
    match text.get(start) {
        Some(b'[' | b'{') => container_end::<CHECKS_STRINGS>(text, start),
        _ => scalar_end::<CHECKS_STRINGS>(text, start),
    }
}

/// The key that starts at `start`, with its quotes, and where its value starts.
pub fn key(text: &[u8], start: usize) -> Scanned<(Range<usize>, usize)> {
    if text.get(start) != Some(&b'"') {
        return Err(start);
    }
    let (end, _) = string_end(text, start)?;
    let colon = skip_space(text, end);
    if text.get(colon) != Some(&b':') {
        return Err(colon);
    }
    Ok((start..end, skip_space(text, colon + 1)))
}

/// Keeps its own stack, so that no depth of nesting overflows the thread's.
fn container_end<const CHECKS_STRINGS: bool>(text: &[u8], mut at: usize) -> Scanned {
    let mut closers = smallvec::SmallVec::<[u8; 16]>::new();
    loop {
        // A value starts at `at`.
        let mut has_just_opened = matches!(text.get(at), Some(b'[' | b'{'));
        if has_just_opened {
            closers.push(if text[at] == b'[' { b']' } else { b'}' });
            at += 1;
        } else {
            at = scalar_end::<CHECKS_STRINGS>(text, at)?;
        }
        loop {
            let Some(&closer) = closers.last() else { return Ok(at) };
            at = skip_space(text, at);
            if text.get(at) == Some(&closer) {
                closers.pop();
                has_just_opened = false;
                at += 1;
                continue;
            }
            if !has_just_opened {
                if text.get(at) != Some(&b',') {
                    return Err(at);
                }
                at = skip_space(text, at + 1);
            }
            if closer == b'}' {
                at = key(text, at)?.1;
            }
            break;
        }
    }
}

/// `text` without the spaces around it, if it is one valid list or object.
pub fn container(text: &[u8]) -> Option<&[u8]> {
    let value = text.trim_ascii();
    (matches!(value, [b'[' | b'{', ..]) && value_end(value, 0) == Ok(value.len())).then_some(value)
}

/// The items of a valid list or object: each key with its quotes, which is empty in a list, and
/// each value.
pub fn items(container: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    item_spans(container).map(|(key, value)| (&container[key], &container[value]))
}

/// Where each of the [`items`] is.
pub fn item_spans(container: &[u8]) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
    let is_object = container.first() == Some(&b'{');
    let mut at = if is_object || container.first() == Some(&b'[') { 1 } else { container.len() };
    std::iter::from_fn(move || {
        let start = skip_space(container, at);
        let (name, start) = if is_object { key(container, start).ok()? } else { (0..0, start) };
        let end = any_end::<false>(container, start).ok()?;
        at = skip_space(container, end) + 1;
        Some((name, start..end))
    })
}

/// The members of a valid object, with their keys decoded. Any other value has none.
pub fn members(value: &[u8]) -> impl Iterator<Item = (Cow<'_, [u8]>, &[u8])> {
    items(value).take_while(|(key, _)| !key.is_empty()).map(|(key, value)| (unquote(key), value))
}

/// The text of a valid string. Half a surrogate pair, which is what a reply that was cut off
/// leaves of an emoji, becomes U+FFFD.
pub fn unquote(string: &[u8]) -> Cow<'_, [u8]> {
    let mut rest = &string[1..string.len() - 1];
    if memchr::memchr(b'\\', rest).is_none() {
        return rest.into();
    }
    let mut text = Vec::with_capacity(rest.len());
    while let Some(at) = memchr::memchr(b'\\', rest) {
        text.extend_from_slice(&rest[..at]);
        rest = &rest[at..];
        let mut length = 2;
        match rest.get(1).copied().unwrap_or(b'\\') {
            b'b' => text.push(8),
            b'f' => text.push(12),
            b'n' => text.push(b'\n'),
            b'r' => text.push(b'\r'),
            b't' => text.push(b'\t'),
            b'u' => {
                let units = rest.chunks(6).map_while(|escape| {
                    let hex = std::str::from_utf8(escape.strip_prefix(b"\\u")?).ok()?;
                    u16::from_str_radix(hex, 16).ok()
                });
                let character = char::decode_utf16(units).next().and_then(Result::ok);
                let character = character.unwrap_or(char::REPLACEMENT_CHARACTER);
                text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
                length = 6 * character.len_utf16();
            }
            itself => text.push(itself),
        }
        rest = rest.get(length..).unwrap_or_default();
    }
    text.extend_from_slice(rest);
    text.into()
}

/// The text of a valid value, if it is a string.
pub fn string(value: &[u8]) -> Option<String> {
    let text = (value.first()? == &b'"').then(|| unquote(value).into_owned())?;
    Some(String::from_utf8(text).unwrap_or_else(|error| decode(error.as_bytes()).into()))
}

/// A valid value as a cell: a string's text, `None` for null, and anything else as it is written.
pub fn cell(value: &[u8]) -> Option<Cow<'_, [u8]>> {
    match value {
        b"null" => None,
        [b'"', ..] => Some(unquote(value)),
        _ => Some(value.into()),
    }
}

/// The first step along a path.
pub struct Step<'a, 'p> {
    /// The place of `item` in its list or object.
    pub index: usize,
    pub item: &'a [u8],
    pub rest: Option<&'p [u8]>,
}

/// The item of `value` that a path of keys and list indices starts with. A key that has dots of
/// its own wins.
pub fn step<'a, 'p>(value: &'a [u8], path: &'p [u8]) -> Option<Step<'a, 'p>> {
    let is_list = value.first() == Some(&b'[');
    let matches = items(value).enumerate().filter_map(|(index, (key, item))| {
        let name = if is_list { index.to_string().into_bytes().into() } else { unquote(key) };
        let rest = match path.strip_prefix(&*name)? {
            [] => None,
            after => Some(after.strip_prefix(b".")?),
        };
        Some((name.len(), Step { index, item, rest }))
    });
    matches.max_by_key(|&(length, _)| length).map(|(_, step)| step)
}

/// The part of `value` at a path.
pub fn descend<'a>(value: &'a [u8], path: &[u8]) -> Option<&'a [u8]> {
    let Step { item, rest, .. } = step(value, path)?;
    rest.map_or(Some(item), |rest| descend(item, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scanner_accepts_what_serde_json_does() {
        let pieces = [
            "{",
            "}",
            "[",
            "]",
            ",",
            ":",
            " ",
            "\"a\"",
            "\"a\":",
            "\"long enough \\\" é\"",
            "\"",
            "\\u00e9",
            "\\",
            "1",
            "0",
            "-",
            ".5",
            "e3",
            "null",
            "true",
            "\t",
            "{\"k\":",
            "[]",
        ];
        let mut rng = fastrand::Rng::with_seed(1);
        let mut accepted = 0;
        for _ in 0..60_000 {
            let text: String =
                (0..rng.usize(1..7)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
            let text = text.trim();
            let is_valid = serde_json::from_str::<&serde_json::value::RawValue>(text).is_ok();
            assert_eq!(value_end(text.as_bytes(), 0) == Ok(text.len()), is_valid, "{text}");
            accepted += usize::from(is_valid);
        }
        assert!(accepted > 2000);
    }

    #[test]
    fn skipping_a_string_ends_where_checking_it_does() {
        let pieces =
            ["\\\"", "\\\\", "\\n", "a", "a stretch of words that is rather long, ", "\"", "\"\""];
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let inside: String = (0..rng.usize(..40)).map(|_| pieces[rng.usize(..5)]).collect();
            let text = format!("\"{inside}{}{inside}", pieces[rng.usize(5..7)]);
            let checked = string_end(text.as_bytes(), 0).map(|(end, _)| end);
            assert_eq!(skip_string(text.as_bytes(), 0), checked, "{text}");
        }
    }

    #[test]
    fn half_a_surrogate_pair_spoils_only_itself() {
        let string = br#""\ud83d\ude00 \ud83d\n\ude00\ud83d\u00e9\\u0041\/\t\ud83d""#;
        assert_eq!(
            *unquote(string),
            *"😀 \u{fffd}\n\u{fffd}\u{fffd}é\\u0041/\t\u{fffd}".as_bytes()
        );
    }

    #[test]
    fn paths_lead_through_objects_and_lists() {
        let value = br#"{"a": [NaN, {"b": "x"}], "c": {"d": 1}, "c.d": -Infinity}"#;
        assert_eq!(value_end(value, 0), Ok(value.len()));
        assert_eq!(descend(value, b"a.1.b"), Some(&b"\"x\""[..]));
        assert_eq!(descend(value, b"c.d"), Some(&b"-Infinity"[..]));
        assert_eq!(descend(value, b"a.2"), None);
    }
}
