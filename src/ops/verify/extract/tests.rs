use super::properties::{answer, extraction};

#[track_caller]
fn assert_all(replies: &[&str], expected: Option<&str>) {
    for reply in replies {
        assert_eq!(answer(reply).as_deref(), expected, "{reply}");
    }
}

#[test]
fn formatting_is_removed() {
    let admiral = [
        "DL UL UR",
        "DL UL UR.",
        "**DL UL UR.**",
        "`DL`, `UL`, `UR`",
        "DL-UL-UR",
        "DL → UL => UR",
        "DL;UL;\u{a0}UR",
        "[\"DL\", \"UL\", \"UR\"]",
        "- DL\r\n- UL\r\n- UR\r\n",
        "Moves:\n1. DL\n2) UL\n3. **UR**\nThat is all.",
        "1. DL\n\n2. UL\n\n3. UR",
        "<ANSWER>\n 1. DL 2. UL 3. UR\n</Answer>",
        "<answer>$\\boxed{DL\\ UL\\ UR}$</answer>",
        "\\[\\boxed{\\text{DL}\\;\\text{UL}\\:\\mathrm{UR}}\\]",
        "$\\boxed{DL \\to UL \\rightarrow UR}$",
        "```text\nDL UL UR\n```",
        "```DL\nUL UR```",
        "It is ```DL UL UR```.",
        "**Final Answer**: DL UL UR\nI hope that helps!",
        "**Answer:**\n\nDL\nUL\nUR\n\nUR would not do.",
    ];
    assert_all(&admiral, Some("DL UL UR"));
    let camelot = [
        "K:A1-B1 KN:B1-C3",
        "K: A1–B1; KN: B1—C3.",
        "K:A1→B1 -> KN:B1 -> C3",
        "1. **K:** A1 - B1\n2. **KN:** B1 - C3",
        "\\boxed{\\text{K}:\\text{A1}-\\text{B1},\\quad \\text{KN:B1--C3}}",
    ];
    assert_all(&camelot, Some("K:A1-B1 KN:B1-C3"));
    let unsolvable = ["unsolvable", "No way.\n**unsolvable**.", "answer: unsolvable."];
    assert_all(&unsolvable, Some("unsolvable"));
    assert_all(&["<answer></answer>", "\\boxed{}", "```\n```", "Answer:"], Some(""));
}

#[test]
fn the_last_candidate_of_the_first_kind_is_taken() {
    let replies = [
        "<answer>UL</answer> <answer>DR</answer> \\boxed{UL}",
        "<answer>UL <answer>DR</answer> UL</answer> <answer>UL",
        "\\boxed{UL} \\boxed{DR} ```UL``` \\boxed{{UL}",
        "```UL``` ```DR``` answer: UL ```UL",
        "answer: UL\nANSWER: DR\n\nUL",
        "UL\nor\nDR\nand not UL",
        "UL\n\nDR",
        "1. UL\n2. UL\n\n1. DR",
        "<answer>UL</answer></think><think>\\boxed{UL}</think>DR",
    ];
    assert_all(&replies, Some("DR"));
}

#[test]
fn words_that_are_not_formatting_stay() {
    assert_all(&["<answer>DL or DR</answer>", "Answer: DL or DR."], Some("DL or DR"));
    assert_all(&["Answer: 3."], Some("3."));
    assert_all(&["<answer>...</answer>"], Some(".."));
    assert_all(&["\\boxed{DL \\ldots}"], Some("DL \\ldots"));
    assert_all(&["", " \n", "I think DL UL UR", "<answer>DL", "DL\n<think>", "[]"], None);
}

#[test]
fn only_the_last_assistant_message_counts() {
    let chats = [
        r#"[{"role":"assistant","content":"UL"},{"role":"assistant","content":"so\nDR"},{"role":"user","content":"UL"}]"#,
        r#" [ {"content":[{"type":"thinking","thinking":"\\boxed{UL}"},{"type":"text","text":"DR"}],"role":"assistant"}]"#,
        r#"[{"from":"human","value":"UL"},{"from":"gpt","value":"DR"}]"#,
        r#"{"role":"assistant","content":"\ud83d \u003canswer>DR</answer>"}"#,
    ];
    assert_all(&chats, Some("DR"));
    let silent = [
        r#"[{"role":"user","content":"<answer>UL</answer>"}]"#,
        r#"[{"role":"assistant","content":"UL"},{"role":"assistant","content":null}]"#,
    ];
    assert_all(&silent, None);
}

/// Separated by `|`.
const PIECES: &str = "<answer>|</answer>|<think>|</think>|\\boxed{|\\text{|}|```|`|answer:|**|\n|\n\n| |\
                      DL|UR|K:|A1|-|B1|→|1.|2)|.|:|\\|\\to|é|\u{a0}|unsolvable|or|[{|\"|<|0";

#[test]
fn the_properties_hold_for_random_replies() {
    let pieces: Vec<_> = PIECES.split('|').collect();
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let piece = |_| pieces[rng.usize(..pieces.len())].bytes();
        let mut reply: Vec<_> = (0..12).flat_map(piece).collect();
        // This may cut a character in two, which leaves bytes that are not UTF-8.
        reply.truncate(rng.usize(..60));
        extraction(&reply);
    }
}

/// A rule that read the reply again at each piece would take hours over these.
#[test]
fn a_reply_that_repeats_itself_is_read_to_its_end() {
    for piece in ["\\boxed{", "<answer>", "</answer>", "answer", "*", ":", "0-", "\n", "```a"] {
        let reply = format!("K:A{}\n\nUR", piece.repeat(100_001));
        let expected = if piece == "```a" { "a" } else { "UR" };
        assert_eq!(answer(reply).as_deref(), Some(expected), "{piece}");
    }
}
