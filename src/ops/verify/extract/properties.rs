//! What must hold of the extractor for any reply. The tests and the fuzzer both check this.

use super::write_answer;
use crate::{admiral, camelot};

fn is_move(word: &[u8]) -> bool {
    std::str::from_utf8(word).is_ok_and(|word| {
        word.parse::<admiral::Move>().is_ok() || word.parse::<camelot::Move>().is_ok()
    })
}

/// The answer in a reply, with the moves of both puzzles.
pub(super) fn answer(reply: impl AsRef<[u8]>) -> Option<String> {
    let mut out = Vec::new();
    write_answer(reply.as_ref(), &is_move, &mut out)?;
    Some(String::from_utf8(out).expect("an answer is UTF-8"))
}

/// Panics if the extractor breaks a promise on `reply`.
pub fn extraction(reply: &[u8]) {
    if let Some(found) = answer(reply) {
        assert!(found.len() <= 3 * reply.len());
        assert_eq!(found, found.split_whitespace().collect::<Vec<_>>().join(" "));
        if found.split(' ').all(|word| is_move(word.as_bytes())) {
            assert_eq!(answer(&found).as_ref(), Some(&found), "plain moves are left as they are");
        }
    }

    let around = |before: &str, after: &str| [before.as_bytes(), reply, after.as_bytes()].concat();
    // Nothing in the reasoning counts, and reasoning that never ends leaves no answer.
    assert_eq!(answer(around("<think>", "</think>")), None);
    assert_eq!(answer(around("", "<think>")), None);
    assert_eq!(answer(around("", "</think>\nUR DL")).as_deref(), Some("UR DL"));
    // No earlier answer competes with the last element.
    let last = answer(around("", "<answer>UR DL</answer>"));
    assert!(
        last.as_deref() == Some("UR DL")
            || reply.to_ascii_lowercase().windows(7).any(|tag| tag == b"<think>")
    );

    // Only the assistant's message counts, and it is read as it would be on its own.
    let text = format!("So, {}", String::from_utf8_lossy(reply));
    let message = |role: &str, content: &str| serde_json::json!({"role": role, "content": content});
    let chat = [message("assistant", &text), message("user", "<answer>UR</answer>")];
    assert_eq!(answer(serde_json::json!(chat).to_string()), answer(&text));
    assert_eq!(answer(serde_json::json!([message("user", &text)]).to_string()), None);
}
