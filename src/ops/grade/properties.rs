//! What must hold of reading any reply. The tests and the fuzzer both check this.

use serde_json::{Value, json};

use super::extract;
use super::reply::{ReplyColumn, Sample};
use crate::ops::Author;
use crate::{admiral, camelot};

pub(super) fn is_move(word: &[u8]) -> bool {
    std::str::from_utf8(word).is_ok_and(|word| {
        word.parse::<admiral::Move>().is_ok() || word.parse::<camelot::Move>().is_ok()
    })
}

/// The answer in each sample of a cell, with the moves of both puzzles; `None` if it stops a run.
fn answers(cell: &[u8], author: Author) -> Option<Vec<Option<String>>> {
    let reply = ReplyColumn::default().read(cell, author, &[], &is_move).ok()?;
    let answer = |sample: Sample<'_>| {
        let text = sample.text.filter(|_| sample.ending.is_none())?;
        Some(String::from_utf8(extract::answer(&text, &is_move)?).expect("an answer is UTF-8"))
    };
    Some(reply.samples.into_iter().map(answer).collect())
}

/// The answer in what a model wrote.
pub(super) fn answer(reply: impl AsRef<[u8]>) -> Option<String> {
    let mut answers = answers(reply.as_ref(), Author::Text).expect("no text stops a run");
    assert_eq!(answers.len(), 1, "no text is several samples");
    answers.remove(0)
}

/// A finished reply in each shape that an API or a trainer gives it.
pub(super) fn in_every_shape(reasoning: &str, text: &str) -> Vec<Value> {
    let message = json!({"role": "assistant", "content": text, "reasoning_content": reasoning, "refusal": null});
    let chat = json!({"object": "chat.completion", "choices": [{"index": 0, "message": message, "finish_reason": "stop"}]});
    let blocks = json!([{"type": "thinking", "thinking": reasoning, "signature": "x"}, {"type": "text", "text": text}]);
    let anthropic = json!({"type": "message", "role": "assistant", "content": blocks, "stop_reason": "end_turn"});
    let said = |phase: &str, text: &str| {
        let content = json!([{"type": "output_text", "text": text, "annotations": []}]);
        json!({"type": "message", "role": "assistant", "status": "completed", "phase": phase, "content": content})
    };
    let items = json!([
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": reasoning}], "content": [{"type": "reasoning_text", "text": reasoning}]},
        said("commentary", reasoning),
        {"type": "function_call", "name": "check", "arguments": reasoning},
        said("final_answer", text),
    ]);
    let responses = json!({"object": "response", "status": "completed", "error": null, "instructions": reasoning, "text": {"format": {"type": "text"}}, "output": items});
    let parts =
        json!([{"text": reasoning, "thought": true}, {"text": text, "thoughtSignature": "x"}]);
    let gemini = json!({"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]});
    let outputs = json!([{"index": 0, "text": text, "token_ids": [1, 2], "finish_reason": "stop", "stop_reason": "length"}]);
    let converse =
        json!([{"reasoningContent": {"reasoningText": {"text": reasoning}}}, {"text": text}]);
    let langchain = json!({"type": "ai", "content": text, "additional_kwargs": {"reasoning_content": reasoning}, "response_metadata": {"finish_reason": "stop"}});
    let asked = json!({"type": "human", "content": reasoning});
    let serialised = |message: &Value| json!({"lc": 1, "type": "constructor", "id": ["langchain"], "kwargs": message});
    vec![
        json!([{"generated_text": text}]),
        json!([{"generated_text": [{"role": "user", "content": reasoning}, message]}]),
        json!({"model": "m", "response": text, "thinking": reasoning, "done": true, "done_reason": "stop"}),
        json!({"model": "m", "message": message, "done": true, "done_reason": "stop"}),
        json!({"output": {"message": {"role": "assistant", "content": converse}}, "stopReason": "end_turn"}),
        json!({"text": text, "meta_info": {"id": "a", "finish_reason": {"type": "stop", "matched": 2}}}),
        json!([asked, langchain]),
        json!([{"type": "human", "data": asked}, {"type": "ai", "data": langchain}]),
        json!([serialised(&asked), serialised(&langchain)]),
        json!({"generations": [[{"type": "ChatGeneration", "text": text, "message": langchain}]]}),
        json!({"choices": [{"message": message, "stop_reason": "stop"}], "completion": text}),
        json!([said("final_answer", text), said("commentary", reasoning)]),
        json!([{"type": "fallback", "from": {"model": "m"}}, {"type": "text", "text": text, "from": "m"}]),
        json!([{"text": text}]),
        json!({"status": "completed", "steps": [{"type": "thought", "summary": reasoning}, {"type": "model_output", "content": blocks}]}),
        langchain,
        json!([{"role": "assistant", "content": reasoning}, message, {"role": "user", "content": reasoning}]),
        json!([{"from": "human", "value": reasoning}, {"from": "gpt", "value": text}]),
        json!({"object": "text_completion", "choices": [{"text": text, "index": 0, "finish_reason": "stop"}]}),
        json!({"custom_id": "a", "response": {"status_code": 200, "body": chat}, "error": null}),
        json!({"status_code": 200, "request_id": "a", "body": responses}),
        json!({"custom_id": "a", "result": {"type": "succeeded", "message": anthropic}}),
        json!({"key": "a", "response": gemini}),
        json!({"request_id": "0", "prompt": reasoning, "outputs": outputs, "finished": true}),
        message,
        chat,
        blocks,
        anthropic,
        items,
        responses,
        parts,
        gemini,
        outputs,
    ]
}

/// Panics if reading `reply` breaks a promise.
pub fn extraction(reply: &[u8]) {
    assert!(answers(reply, Author::Json).is_none_or(|answers| !answers.is_empty()));
    if let Some(found) = answer(reply) {
        assert!(found.len() <= 3 * reply.len());
        assert_eq!(found, found.split_whitespace().collect::<Vec<_>>().join(" "));
        if found.split(' ').all(|word| is_move(word.as_bytes())) {
            assert_eq!(answer(&found).as_ref(), Some(&found), "plain moves are left as they are");
        }
    }

    let around = |before: &str, after: &str| [before.as_bytes(), reply, after.as_bytes()].concat();
    // Nothing in the reasoning counts.
    assert_eq!(answer(around("<think>", "</think>")), None);
    assert_eq!(answer(around("", "</think>\nUR DL")).as_deref(), Some("UR DL"));
    // No earlier answer competes with the last element, unless that is in reasoning or in JSON.
    let text = format!("So, {}", String::from_utf8_lossy(reply));
    let lower_case = text.to_ascii_lowercase();
    let last = answer(format!("{text}<answer>UR DL</answer>"));
    let may_hide_it = ["think", "thought", "channel", "analysis", "{", "\\"];
    assert!(
        last.as_deref() == Some("UR DL")
            || may_hide_it.iter().any(|&mark| lower_case.contains(mark))
    );

    // In every shape the text is read as it would be on its own, and the reasoning is not read.
    let read = |shape: Value| answers(shape.to_string().as_bytes(), Author::Json);
    let alone = answer(&text);
    for shape in in_every_shape("<answer>UR</answer>", &text) {
        assert_eq!(read(shape), Some(vec![alone.clone()]));
    }
    for shape in in_every_shape(&text, "I cannot say.") {
        assert_eq!(read(shape), Some(vec![None]));
    }
}
