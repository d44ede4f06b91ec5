use crate::ops::grade::properties::{answer, extraction};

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
        "Step 1: DL\n**Step 2**: UL\n\n**Step 3:** UR",
        "So:\n\nDL UL\n\nUR",
        "Answer: DL UL UR\n\n```\nDL UL UR\n```",
        "Answer: DL UL UR\nStep 1: DL\nStep 2: UL",
        r"Let me see.\r\n<answer>\nDL\tUL\nUR\n</answer>",
        r"So $\\boxed{\\text{DL UL UR}}$",
        r"So:\n$\boxed{\text{DL} \rightarrow UL \to UR}$",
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
    let empty = [
        "<answer></answer>",
        "It is solved.\n**<answer> </answer>**",
        "{\"moves\": []}",
        "Final answer: <answer></answer>",
    ];
    assert_all(&empty, Some(""));
    assert_all(&["no moves", "Answer: no moves."], Some("no moves"));
}

#[test]
fn the_last_marked_answer_wins_whatever_its_kind() {
    let replies = [
        "<answer>UL</answer> \\boxed{UL} answer: UL\n<answer>DR</answer>",
        "<answer>UL</answer> <answer>DR</answer> UL</answer>",
        "<answer>UL</answer> <answer>UL <answer>DR",
        "Answer: UL\n<answer>UL</answer> \\boxed {DR} \\boxed{3} ```UL```",
        "<answer>UL</answer> The **answer** is: DR\nNot\nUL\nThis answer is optimal.",
        "The answer\u{a0}is DR.",
        "Answer\u{202f}: DR",
        "Answer\t: DR",
        "\\boxed{UL}\nSOLUTION: DR\nAnswer: 1 move",
        "Answer: UL\n#### DR\n#### Why\nUL",
        "Answer: UL {\"solution\": \"DR\", \"moves\": 1} {\"other\": \"answer: UL\"}",
        "{\"answer\": \"DR\", \"solution\": \"First, answer: UL\"}",
        "{'answer': 'DR'}",
        "<answer>Answer: DR</answer>",
        "<answer>DR</answer>, between <answer> and </answer>, in `<answer>` tags",
    ];
    assert_all(&replies, Some("DR"));
    assert_all(&["<answer>UL</answer> <answer>I give up</answer>"], Some("I give up"));
    assert_all(&["\\boxed{UL} or rather \\boxed{DR DL"], None);
}

#[test]
fn a_model_may_check_its_work_after_an_element_or_take_it_back() {
    let checks = [
        "Check the answer: UL swaps 0 and 3.",
        "This is the shortest solution: UL is forced.",
        "**Check of the solution:**\n1. UL swaps 0 and 3\n2. UR swaps 0 and 4",
        "Other legal moves: UL",
        "#### Step 1: UL",
        "<answer>",
    ];
    for check in checks {
        assert_all(&[&format!("<answer>DR</answer>\n{check}")], Some("DR"));
    }
    for retraction in ["No. The answer is UL.", "Answer: UL (1 move)", "Final answer: UL is right"]
    {
        assert!(answer(format!("<answer>DR</answer> {retraction}")).unwrap().starts_with("UL"));
    }
}

#[test]
fn a_weak_label_counts_only_if_nothing_else_gives_the_answer() {
    let replies = [
        "A shortest solution of this puzzle is DR UL.",
        "The shortest solution is **DR UL** (2 moves).\nThat was easy.",
        "The moves are: DR UL",
        "**Moves:** DR, UL",
        "<answer>Moves: DR UL</answer>",
        "Answer: DR UL\nThe moves are UR",
        "Legal moves: UR, DL\nSo:\nDR UL",
        "The moves are DR UL.\nChecking the moves: DR swaps 0 and 2.",
    ];
    assert_all(&replies, Some("DR UL"));
    let none =
        ["A shortest solution of the example is UL UR.", "The moves are DR or UL", "Moves: 3"];
    assert_all(&none, None);
}

#[test]
fn moves_with_marks_of_their_own_stay_as_they_are_written() {
    let is_move =
        |word: &[u8]| [&b"R'"[..], b"R", b"A>C", b"(1;2)", b"fill_left", b"3"].contains(&word);
    let found = super::answer("So the answer is **R' R, A>C (1;2) fill_left 3**.", &is_move);
    assert_eq!(found.unwrap(), b"R' R A>C (1;2) fill_left 3");
}

#[test]
fn moves_that_are_numbers_are_told_from_list_numbers_and_counts() {
    let is_move = |word: &[u8]| matches!(word, [b'1'..=b'7']);
    for reply in [
        "The answer is 4, 7, 2. This sorts the stack.",
        "Answer: 4 7 2.",
        "Answer: 4 7 2 (3 moves)",
        "<answer>4 7. 2</answer>",
        "So:\n1. 4\n2. 7\n3. **2**",
    ] {
        assert_eq!(super::answer(reply, &is_move).unwrap(), b"4 7 2", "{reply}");
    }
}

#[test]
fn without_a_mark_the_last_fence_or_run_of_moves_is_taken() {
    let replies = [
        "```UL``` ```DR``` ```\n0\n1 1\n```",
        "```\nUL\n```\nNo:\nDR",
        "UL\nBetter is ```DR```",
        "UL\nor\nDR\nand not UL",
        "UL\n---\nDR",
        "1. UL\n2. UL\n\n1. DR",
    ];
    assert_all(&replies, Some("DR"));
    let none = [
        "",
        " \n",
        "I think DL UL UR",
        "Answer: 3.",
        "\\boxed{}",
        "```\n```",
        "[]",
        "Use <answer></answer>.",
        "No idea.\n<answer>",
        "<answer>**",
    ];
    assert_all(&none, None);
}

#[test]
fn reasoning_and_special_tokens_are_dropped() {
    let replies = [
        "<answer>UL</answer></think><THINK>\\boxed{UL}</Think>DR",
        "DR<thinking>answer: UL",
        "<|START_THINKING|>Answer: UL<|END_THINKING|>DR",
        "◁think▷Answer: UL◁/think▷DR",
        "<|channel|>final<|message|>DR<|end|><|start|>assistant<|channel|>analysis<|message|>answer: UL",
        "<|channel|>analysis<|message|>answer: UL<|end|>DR",
        "Answer: DR<｜end▁of▁sentence｜>",
        "analysis: the answer is DR<end_of_turn>",
        "<|channel>thought\n<answer>UL</answer><channel|>DR<turn|>",
    ];
    assert_all(&replies, Some("DR"));
    let unclosed = [
        "[THINK]answer: UL",
        "<|channel>thought\nanswer: UL",
        "analysisWe find the answer: UL",
        "<|channel|>analysis<|message|>answer: UL<|end|><|start|>assistant<|channel|>commentary<|message|>UL",
        "{\"reasoning\": \"the answer is UL",
    ];
    assert_all(&unclosed, None);
}

#[test]
fn a_closing_remark_is_removed_and_a_second_choice_is_not() {
    let remarks = [
        " (3 moves)",
        "✅",
        " 🎉 All done",
        ". I hope it is correct.",
        " - 3 moves",
        ", which is optimal",
        " in three moves",
        "\nOriginally I had more.",
    ];
    for remark in remarks {
        assert_all(&[&format!("Answer: DL UL UR{remark}")], Some("DL UL UR"));
    }
    assert_all(&["1. DL (down)\n2. UL (up)\n3. UR (home)"], Some("DL UL UR"));
    let more = [
        " or DR",
        " (or DR UL UR)",
        ". Or the reverse.",
        "\nor DR UL UR",
        ", XX",
        " (XX)",
        " is wrong",
        "?",
        " / DR",
        " (maybe)",
        ", and then two more",
        " \\ldots",
        " ❌",
        ". It may be unsolvable.",
    ];
    for more in more {
        let found = answer(format!("\\boxed{{UL}} Answer: DL UL UR{more}")).unwrap();
        assert!(found.starts_with("DL UL UR") && found != "DL UL UR", "{more}");
    }
    assert_all(&["1. DL\n2. UL\n3. XX"], Some("DL UL XX"));
    assert_all(&["<answer>UL or \\boxed{DR}</answer>"], Some("UL or DR"));
}

/// Separated by `|`.
const PIECES: &str = "<answer>|</answer>|<think>|</think>|\\boxed{|\\text{|}|```|`|answer:|**|\n|\n\n| |\
                      DL|UR|K:|A1|-|B1|→|1.|2)|.|:|\\|\\to|é|\u{a0}|unsolvable|or|[{|\"|<|0|(|)|\
                      {\"answer\":|{\"role\":|####|answer is|[THINK]|assistantfinal|✅|moves:|\\n|Step 1:|\\ud83d";

#[test]
fn the_properties_hold_for_random_replies() {
    let pieces: Vec<_> = PIECES.split('|').collect();
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..1500 {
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
    let pieces = [
        "\\boxed{",
        "\\boxed{{}",
        "<answer></answer>a",
        "</answer>",
        "answer:",
        "answer is ",
        "*",
        ":",
        "0-",
        "\n",
        "```a",
        "#",
        "<|",
        "{\"a\":1}",
        "{\"a\"x",
        "{ ",
        "(",
        "UL x\n",
        "\\quad",
        "moves: UL x ",
        "shortest solution ",
        "<answer> </answer> a:",
    ];
    for piece in pieces {
        let reply = format!("K:A{}.\nSo:\n\nUR", piece.repeat(50_001));
        assert_eq!(answer(reply).as_deref(), Some("UR"), "{piece}");
    }
}
