use serde_json::json;

use super::*;
use crate::ops::grade::properties::{in_every_shape, is_move};
use crate::ops::tests::cells;
use crate::{Context, Table, VerifyOptions};

/// Three moves from the goal: `DL UL UR`.
const NEAR: &str = "1/20/212/3333/44444/555555";

fn graded(replies: &[String]) -> crate::Result<Table> {
    let options = VerifyOptions { extract: true, ..VerifyOptions::default() };
    crate::verify(&Context::new(), &vec![NEAR; replies.len()], &replies, &options)
}

/// Each sample's text, or why it has none.
fn read(cell: &str) -> String {
    let column = ReplyColumn::new("responses".into(), None, false);
    let reply = column.read(cell.as_bytes(), Author::Nested, &[], &is_move).unwrap();
    let shown = |sample: Sample<'_>| match sample.ending {
        Some(ending) => ending.to_string(),
        None => sample.text.unwrap_or_default().trim().into(),
    };
    reply.samples.into_iter().map(shown).collect::<Vec<_>>().join(" | ")
}

#[test]
fn no_wrong_answer_is_paid_and_no_right_one_missed_in_any_shape_or_dressing() {
    const MARKED: [&str; 12] = [
        "<answer>@</answer>",
        "<answer>\n@\n</answer>\nI used <answer></answer> tags.",
        "<answer>@",
        "So $\\boxed{\\text{@}}$, which is \\boxed{3} moves.",
        "**Final Answer:** @ (3 moves)",
        "The answer is @. I hope it is correct.",
        "Solution:\n```text\n@\n```",
        "#### @ ✅",
        "{\"answer\": \"@\", \"draft\": \"<answer>%</answer>\"}",
        "```json\n{\"reasoning\": \"answer: %\", \"moves\": [\"@\"]}\n```",
        "<answer>The moves are \\boxed{@}.</answer>",
        "Answer: @\nTo check:\n\n%",
    ];
    const UNMARKED: [&str; 3] = ["@", "Here:\n```\n@\n```\nDone!", "I get\n**@** (optimal)"];
    const REASONING: [&str; 7] = [
        "@",
        "<think>%</think>@",
        "%</thinking>\n@<|im_end|>",
        "[THINK]%[/THINK]@</s>",
        "<|channel|>analysis<|message|>%<|end|><|start|>assistant<|channel|>final<|message|>@<|return|>",
        "analysisWe try %assistantfinal@",
        "@\n<think>%",
    ];
    const WRONG: [&str; 5] =
        ["UL UL", "DL UL", "DL UL UR DR UL", "DL UL UR or DR UL UR", "unsolvable"];

    let mut rng = fastrand::Rng::with_seed(1);
    let (mut replies, mut expected) = (Vec::new(), Vec::new());
    for _ in 0..400 {
        let (right, wrong) = (
            rng.choice(["DL UL UR", "DL, UL, UR", "DL → UL → UR"]).unwrap(),
            rng.choice(WRONG).unwrap(),
        );
        let is_right = rng.bool();
        let (given, opposite) = if is_right { (right, wrong) } else { (wrong, right) };
        let dress = |dressing: &str, given, other| dressing.replace('@', given).replace('%', other);
        let draft = dress(MARKED[rng.usize(..MARKED.len())], opposite, opposite);
        let said = match rng.u8(..3) {
            0 => dress(rng.choice(UNMARKED).unwrap(), given, opposite),
            1 => dress(rng.choice(MARKED).unwrap(), given, opposite),
            // After an element, a label with a second choice is not taken for a new answer.
            _ if given.contains(" or ") => {
                format!("<answer>{opposite}</answer> Final answer: {given}")
            }
            _ => format!(
                "<answer>{opposite}</answer>\nNo.\n{}",
                dress(rng.choice(MARKED).unwrap(), given, opposite)
            ),
        };
        let text = dress(rng.choice(REASONING).unwrap(), &said, &draft);
        let shapes = in_every_shape(&draft, &text);
        replies.extend(shapes.iter().map(ToString::to_string).chain([text]));
        expected.resize(replies.len(), if is_right { "1" } else { "0" });
    }
    let rewards = cells(&graded(&replies).unwrap(), "reward");
    assert_eq!(rewards.len(), replies.len());
    for ((reply, reward), expected) in replies.iter().zip(rewards).zip(expected) {
        assert_eq!(reward, expected, "{reply}");
    }
}

#[test]
fn a_failed_request_says_why() {
    for (cell, why) in [
        (r#"{"status_code":429,"body":{"error":{"message":"slow down"}}}"#, "slow down"),
        (r#"{"status_code":500,"body":null}"#, "status 500"),
        (r#"{"response":null,"error":{"code":"batch_expired","message":"late"}}"#, "late"),
        (r#"{"object":"response","status":"failed","output":[]}"#, "failed"),
        (r#"{"type":"errored","error":{"type":"error","error":{"message":"busy"}}}"#, "busy"),
        (r#"{"type":"expired"}"#, "expired"),
        (r#"{"result":{"type":"canceled","message":null}}"#, "canceled"),
        (r#"{"promptFeedback":{"blockReason":"SAFETY"}}"#, "SAFETY"),
        (r#"{"object":"error","message":"too long","code":400}"#, "too long"),
    ] {
        assert_eq!(read(cell), format!("the request failed: {why}"), "{cell}");
    }
}

#[test]
fn a_reply_that_was_cut_off_is_not_read() {
    for (cell, why) in [
        (
            r#"{"choices":[{"message":{"role":"assistant","content":"UR"},"finish_reason":"length"}]}"#,
            "length",
        ),
        (
            r#"[{"text":"UR \ud83d","finish_reason":"abort","cumulative_logprob":-Infinity}]"#,
            "abort",
        ),
        (r#"{"outputs":[{"text":"UR"}],"finished":false}"#, "not finished"),
        (
            r#"{"role":"assistant","content":[{"type":"text","text":"UR"}],"stop_reason":"max_tokens"}"#,
            "max_tokens",
        ),
        (
            r#"{"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"},"output":[]}"#,
            "max_output_tokens",
        ),
        (
            r#"[{"type":"message","role":"assistant","status":"incomplete","content":"UR"}]"#,
            "incomplete",
        ),
        (
            r#"{"candidates":[{"content":{"parts":[{"text":"UR"}]},"finishReason":"MAX_TOKENS"}]}"#,
            "MAX_TOKENS",
        ),
        (r#"{"candidates":[{"content":null,"finish_reason":"RECITATION"}]}"#, "RECITATION"),
        (r#"{"candidates":[{"content":{"parts":[{"text":"UR"}]},"finish_reason":2}]}"#, "2"),
        (r#"{"response":"UR","done":true,"done_reason":"unload"}"#, "unload"),
        (r#"{"response":"UR","done":false}"#, "not finished"),
        (r#"{"content":"UR","stop_type":"limit"}"#, "limit"),
        (r#"{"text":"UR","meta_info":{"finish_reason":{"type":"repetition"}}}"#, "repetition"),
        (r#"{"results":[{"text":"UR","completionReason":"LENGTH"}]}"#, "LENGTH"),
        (r#"{"object":"response","status":"queued","output":[]}"#, "queued"),
    ] {
        assert_eq!(read(cell), format!("the reply was cut off: {why}"), "{cell}");
    }
}

#[test]
fn refusals_calls_of_tools_and_others_messages_are_no_answers() {
    for cell in [
        r#"{"choices":[{"message":{"role":"assistant","content":null,"refusal":"UR"}}]}"#,
        r#"{"choices":[{"message":{"role":"assistant","tool_calls":[{"function":{"arguments":"{\"answer\":\"UR\"}"}}]},"finish_reason":"tool_calls"}]}"#,
        r#"{"choices":[]}"#,
        r#"{"output":[{"type":"reasoning","content":[{"type":"reasoning_text","text":"UR"}]}]}"#,
        r#"[{"type":"tool_use","input":{"answer":"UR"}}]"#,
        r#"{"candidates":[{"content":{"role":"model"},"finishReason":"STOP"}]}"#,
        r#"[{"role":"user","content":"UR"}]"#,
        r#"[{"role":"assistant","content":"UR"},{"role":"assistant","content":null}]"#,
        "[]",
        r#"{"usageMetadata":{"totalTokenCount":9},"modelVersion":"gemini","note":"no candidates"}"#,
        r#"[{"role":"assistant","content":"UR"},{"role":"user","content":"Sure?"},{"role":"assistant","phase":"commentary","content":"UR"}]"#,
    ] {
        assert_eq!(read(cell), "", "{cell}");
    }
}

#[test]
fn each_sample_is_read_apart_and_parts_are_joined() {
    for cell in [
        r#"["a","b"]"#,
        r#"[{"text":"a"},{"text":"b"}]"#,
        r#"[[{"role":"assistant","content":"a"}],[{"role":"assistant","content":"b"}]]"#,
        r#"[{"role":"assistant","content":"a","stop_reason":"end_turn"},{"role":"assistant","content":"b","stop_reason":"end_turn"}]"#,
        r#"{"choices":[{"message":{"content":"a"}},{"message":{"content":"b"}}]}"#,
        r#"{"candidates":[{"content":{"parts":[{"text":"a"}]}},{"content":{"parts":[{"text":"b"}]}}]}"#,
    ] {
        assert_eq!(read(cell), "a | b", "{cell}");
    }
    assert_eq!(read(r#"{"parts":[{"text":"DL U"},{"text":"L UR"}]}"#), "DL UL UR");

    assert_eq!(
        cells(&graded(&[r#"[{"text":"DL U"},{"text":"L UR"}]"#.into()]).unwrap(), "reward"),
        ["1"]
    );
    assert_eq!(
        read(r#"{"text":["a","b"],"finish_reason":["length","stop"]}"#),
        "the reply was cut off: length | b"
    );

    let table =
        graded(&[json!(["DL UL UR", null, "UR"]).to_string(), json!(["UR"]).to_string()]).unwrap();
    assert_eq!(cells(&table, "sample"), ["0", "1", "2", "0"]);
    assert_eq!(cells(&table, "verdict"), ["correct", "unreadable", "illegal", "illegal"]);
}

#[test]
fn an_unknown_shape_is_an_error_unless_a_model_wrote_it() {
    for (cell, cure) in [
        (r#"{"draft":"<answer>DL UL UR</answer>","last":"no"}"#, "`draft`"),
        (r#"{"text":"DL UL UR","final":"no"}"#, "`text`"),
        (
            r#"{"choices":[{"delta":{"content":"DL UL UR"},"finish_reason":"stop"}]}"#,
            "`choices.0.delta.content`",
        ),
        ("[{'role': 'user', 'content': '<answer>DL UL UR</answer>'}]", "json.dumps"),
        ("Message(id='a', thinking='<answer>DL UL UR</answer>')", "json.dumps"),
    ] {
        let error = graded(&[cell.into()]).unwrap_err().to_string();
        assert!(error.starts_with("index 0") && error.contains(cure), "{error}");
        let among_text = graded(&[cell, "UR", "DL UL UR"].map(String::from)).unwrap();
        assert_eq!(cells(&among_text, "reward"), ["0", "0", "1"]);
    }
    for list in ["[Hm. DL DL, <answer>DL UL UR</answer>]", r#"{"DL DL","DL UL UR"}"#, "[DL, UL UR]"]
    {
        assert!(graded(&[list.into()]).unwrap_err().to_string().contains("to_json"), "{list}");
    }
    for text in [
        "[DL, UL, UR]",
        "[DL UL UR]",
        "[THINK]a, b[/THINK] \\[\\boxed{DL UL UR}\\]",
        "['DL', 'UL', 'UR']",
    ] {
        assert_eq!(cells(&graded(&[text.into()]).unwrap(), "reward"), ["1"], "{text}");
    }
    let two_tries = graded(&[r#"["DL UL UR", "DR"]"#, "UR", "UR"].map(String::from)).unwrap();
    assert_eq!(cells(&two_tries, "reward"), ["0", "0", "0"]);
    assert_eq!(cells(&graded(&[r#"["DL", "UL", "UR"]"#.into()]).unwrap(), "reward"), ["1"]);
}
