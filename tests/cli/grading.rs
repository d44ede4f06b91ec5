//! Which column `verify` judges, replies as APIs store them, and reports that compare models.

use serde_json::{Value, json};

use crate::workdir::*;

const RIGHT: &str = "DL UL UR";

/// A line of JSON for each row, with the board that `RIGHT` solves.
fn lines(rows: impl IntoIterator<Item = Value>) -> String {
    let line = |mut row: Value| {
        row["board"] = NEAR.into();
        format!("{row}\n")
    };
    rows.into_iter().map(line).collect()
}

fn choices(samples: &[(&str, &str)]) -> Value {
    let choice = |&(text, ending)| json!({"message": {"role": "assistant", "content": text}, "finish_reason": ending});
    json!({"choices": samples.iter().map(choice).collect::<Value>()})
}

#[test]
fn a_reply_is_judged_alone_and_a_corpus_without_one_checks_its_labels() {
    for (name, reply) in
        [("Completion", json!("No idea.")), ("gpt", choices(&[("No idea.", "stop")]))]
    {
        let row = json!({"moves": 3, "solution": RIGHT, "answer": RIGHT, "has_answer": true, name: reply});
        let run = pipe("verify", lines([row])).exits(1).says(&format!("column {name} as solution"));
        assert_eq!(run.column("verdict"), ["unreadable"]);
    }
    let corpus = run(
        "generate admiral -n 20 --moves 1..5 --solution --best-moves --prompt-style tagged --seed 1",
    );
    pipe("verify", corpus.ok().stdout).ok();
}

#[test]
fn extracting_needs_a_column_of_replies_even_beside_labels() {
    let labels = lines([json!({"solution": RIGHT})]);
    pipe("verify --extract", &labels).fails("there is no column of replies");
    pipe("verify --extract --solution-column solution", &labels).ok();
}

#[test]
fn two_columns_that_could_be_the_answer_stop_the_run() {
    for (one, other, cause) in [
        ("completion", "response", "could both be the answer"),
        ("completion", "gpt", "could both be the answer"),
        ("output", "pred", "could both be the answer"),
        ("solution", "gpt", "might be a model's answers"),
        ("solution", "solution.1", "might be a model's answers"),
    ] {
        let odd = json!({one: RIGHT, other: "So <answer>UR</answer>"});
        let input = lines([odd.clone()]);
        pipe("verify", &input).fails(cause).says(other);
        pipe(&format!("verify --solution-column {one}"), &input).ok();
        let late = lines(std::iter::repeat_n(json!({one: RIGHT}), 3000).chain([odd]));
        pipe("verify --format jsonl", late).fails(cause).says("line 3001");
    }
    let same = json!({"completion": RIGHT, "response": choices(&[(RIGHT, "stop")]), "target": "UR", "note": "mine"});
    pipe("verify", lines([same])).ok();
    let folder = Workdir::new();
    folder.write("labels.jsonl", lines([json!({"solution": RIGHT})]));
    folder.write("replies.jsonl", lines([json!({"solution": RIGHT, "completion": "no"})]));
    folder.run("verify labels.jsonl replies.jsonl -o out.csv").fails("unlike the first input");
    folder.run("verify replies.jsonl labels.jsonl -o out.csv").fails("unlike the first input");
}

#[test]
fn samples_failures_and_cut_off_replies_are_read_alike_in_every_format() {
    let folder = Workdir::new();
    let answered = choices(&[(RIGHT, "stop"), (RIGHT, "length"), ("UR", "stop")]);
    let rows = [
        json!({"response": {"status_code": 200, "body": answered}, "error": null}),
        json!({"response": null, "error": {"code": "batch_expired", "message": "late"}}),
    ];
    folder.write("in.jsonl", lines(rows));
    for format in ["jsonl", "csv"].into_iter().chain(cfg!(feature = "parquet").then_some("parquet"))
    {
        folder.run(&format!("solve in.jsonl -o solved.{format}")).ok();
        let run =
            folder.run(&format!("verify solved.{format} --format csv --report r.json")).exits(1);
        assert_eq!(run.column("sample"), ["0", "1", "2", "0"], "{format}");
        assert_eq!(run.column("reward"), ["1", "0", "0", "0"]);
        let details = run.column("detail");
        assert_eq!(
            [&details[1], &details[3]],
            ["the reply was cut off: length", "the request failed: late"]
        );
        let overall = &folder.json("r.json")["overall"];
        assert_eq!(
            ["rows", "unreadable", "failed", "cut_off"].map(|key| &overall[key]),
            [4, 2, 1, 1]
        );
    }
    let beside = pipe("verify", lines([json!({"completion": RIGHT, "finish_reason": "length"})]));
    assert_eq!(beside.exits(1).column("verdict"), ["unreadable"]);
    pipe("verify", lines([json!({"outputs": [RIGHT, RIGHT]})])).ok();
}

#[test]
fn a_reply_that_cannot_be_read_stops_the_run_with_its_line_and_a_cure_that_works() {
    let unknown = json!({"response": {"draft": "<answer>UR</answer>", "last": RIGHT}});
    let input = lines([unknown]);
    let as_csv = pipe("solve --format csv", &input).ok().stdout;
    for input in [input, as_csv] {
        pipe("verify", &input).fails("dotted path");
        pipe("verify --solution-column response.last", &input).ok();
    }
    let after_text = |reply: Value| {
        lines([RIGHT.into(), RIGHT.into(), reply].map(|reply| json!({"response": reply})))
    };
    pipe("verify", after_text(json!({"last": RIGHT}))).fails("line 3").says("dotted path");
    for text in [r#"{"last": "UR"}"#, r#"{""#] {
        pipe("verify", after_text(text.into())).exits(1);
    }

    let row = |samples| json!({"response": choices(&[(RIGHT, "stop"); 2][..samples])});
    let late_samples = lines((1..=3000).map(|line| row(1 + usize::from(line == 3000))));
    pipe("verify", &late_samples).fails("line 3000").says("--samples");
    assert_eq!(pipe("verify --samples", &late_samples).ok().column("sample").len(), 3001);
}

#[test]
fn a_report_keeps_models_apart() {
    let folder = Workdir::new();
    let rows = |model: &str, replies: [&str; 2]| {
        replies.map(|reply| json!({"model": model, "completion": reply}))
    };
    folder
        .write("both.jsonl", lines([rows("b", [RIGHT, "no"]), rows("a", [RIGHT, RIGHT])].concat()));
    folder.write("z/1.jsonl", lines([json!({"completion": "no"})]));
    folder.write("z/2.jsonl", lines([json!({"completion": "no"})]));
    folder.write("y.jsonl", lines([json!({"completion": RIGHT})]));
    let report = |arguments: &str| {
        folder.run(&format!("verify {arguments} --report r.json -o out.csv")).exits(1);
        folder.json("r.json")
    };
    let groups = |report: &Value| {
        let shown = |group: &Value| {
            format!("{} {}", group["name"].as_str().unwrap(), group["overall"]["correct"])
        };
        report["groups"].as_array().unwrap().iter().map(shown).collect::<Vec<_>>().join(", ")
    };
    assert_eq!(groups(&report("z y.jsonl")), "z/1.jsonl 0, z/2.jsonl 0, y.jsonl 1");
    assert_eq!(groups(&report("both.jsonl --group-by completion")), "DL UL UR 3, no 0");
    assert_eq!(report("both.jsonl --group-by none")["overall"]["pass_at_k"]["4"], 1.0);
    let by_model = report("both.jsonl");
    assert_eq!(groups(&by_model), "a 2, b 1");
    assert_eq!(by_model["difference"]["estimate"], 0.5);
    assert_eq!(by_model["judged"]["solution"], "completion");
    assert!(by_model["overall"]["pass_at_k"].is_null());

    folder.run("verify both.jsonl").exits(1).says("50.0% correct: b");
    for name in ["r.md", "r.svg"] {
        folder.run(&format!("verify both.jsonl --report {name}")).exits(1).says("a minus b: +50.0");
        assert!(
            folder.read(name).contains("a minus b: +50.0") && folder.read(name).contains("pass@2")
        );
    }
}

#[test]
fn labels_are_judged_only_beside_what_cannot_be_an_answer() {
    for (name, cells, is_judged) in [
        ("weight", ["0.5", "2"], true),
        ("is_hard", ["TRUE", "false"], true),
        ("n", ["0", "1"], true),
        ("Unnamed: 0", ["17", "4"], true),
        ("best_moves", ["DL", "DL"], true),
        ("n", ["3", "4"], false),
        ("n", ["3.0", "3.0"], false),
        ("", ["", ""], true),
        ("", ["", "UR"], false),
        ("gpt", ["", ""], false),
        ("answer", ["no", "no"], false),
        ("length", ["UR", "UR"], false),
    ] {
        let input = format!(
            "board,moves,{name}\n{}",
            cells.map(|cell| format!("{NEAR},3,{cell}\n")).concat()
        );
        assert_eq!(pipe("verify", &input).code, Some(if is_judged { 0 } else { 2 }), "{name}");
        pipe("verify --labels", &input).ok();
    }
    let late =
        format!("board,moves,weight\n{}{NEAR},3,UR\n", format!("{NEAR},3,0.5\n").repeat(3000));
    pipe("verify", late).fails("line 3002").says("--labels");

    let steps = pipe("steps", format!("board,completion\n{NEAR},{RIGHT}\n")).ok().stdout;
    pipe("verify", &steps).fails("--column position");
    pipe("verify --column board", &steps).ok();
}

const NAMES: [&str; 14] = [
    "completion",
    "Response",
    "outputs",
    "output",
    "pred",
    "text",
    "content",
    "message",
    "answer",
    "result",
    "gpt4o",
    "x",
    "reasoning",
    "model",
];

/// `value` within up to three lists and objects.
fn nested(rng: &mut fastrand::Rng, mut value: Value, names: &[&str]) -> Value {
    for _ in 0..rng.usize(..4) {
        value = if rng.u8(..4) == 0 {
            json!([value])
        } else {
            json!({names[rng.usize(..names.len())]: value})
        };
    }
    value
}

#[test]
fn no_wrong_reply_is_paid_for_the_labels_beside_it() {
    let (mut rng, mut graded) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..300 {
        let text =
            rng.choice(["UL UL", "So <answer>DL UL</answer>", "I like turtles", "no", ""]).unwrap();
        let reply = match rng.u8(..4) {
            0 => choices(&[(text, "stop")]),
            1 => json!({"role": "assistant", "content": text}),
            _ => json!(text),
        };
        let name = rng.choice(NAMES).unwrap();
        let mut row =
            json!({name: nested(&mut rng, reply, &NAMES), "moves": 3, "status": "solved"});
        let is_key_in_output = name != "output" && name != "model" && rng.u8(..4) == 0;
        row[if is_key_in_output { "output" } else { "solution" }] = RIGHT.into();
        // A `solution` beside nothing but reasoning is how a model gives its answer as JSON.
        let has_reasoning = row[name].to_string().contains("reasoning");
        if rng.u8(..4) == 0 && row[name].is_object() && !text.is_empty() && !has_reasoning {
            row[name]["solution"] = RIGHT.into();
        }
        let run = pipe("verify --format csv", lines([row.clone()]));
        if run.code != Some(2) {
            assert!(run.column("reward").iter().all(|reward| reward == "0"), "{row}");
            graded += 1;
        }
    }
    assert!((100..250).contains(&graded), "{graded}");
}

#[test]
fn only_a_finished_reply_is_paid_wherever_its_reason_is() {
    let keys = [
        "finish_reason",
        "stopReason",
        "done_reason",
        "completionReason",
        "stop_type",
        "native_finish_reasons",
    ];
    let finished = ["stop", "end_turn", "STOP", "FinishReason.STOP", "eos", "COMPLETE", "NA", ""];
    let cut_off = ["length", "MAX_TOKENS", "repetition", "stopped_early", "out_of_cheese"];
    let (mut rng, mut rows, mut expected) = (fastrand::Rng::with_seed(1), Vec::new(), Vec::new());
    for _ in 0..1000 {
        let is_finished = rng.bool();
        let word = if is_finished { rng.choice(finished) } else { rng.choice(cut_off) }.unwrap();
        let reason = rng.choice([json!(word), json!({"type": word}), json!([word])]).unwrap();
        let mut row = json!({"response": {"choices": [{"message": {"role": "assistant", "content": RIGHT}}]}});
        let places = ["", "/response", "/response/choices/0", "/response/choices/0/message"];
        let place = row.pointer_mut(rng.choice(places).unwrap()).unwrap();
        let key = rng.choice(keys).unwrap();
        if rng.bool() {
            place[key] = reason;
        } else {
            place["meta"] = nested(&mut rng, json!({key: reason}), &["info", "usage", "x"]);
        }
        // These are not about the reply.
        row["request"] = json!({key: "length"});
        row["earlier"] = json!([{key: "length"}, {key: "stop"}, {"role": "tool", key: "error"}]);
        rows.push(row);
        expected.push(if is_finished { "1" } else { "0" });
    }
    let input = lines(rows);
    for flags in ["", " --solution-column response.choices.0.message.content"] {
        let run =
            pipe(&format!("verify --format csv{flags}"), &input).exits(1).says("out_of_cheese");
        assert_eq!(run.column("reward"), expected);
        pipe(&format!("verify --keep-cut-off{flags}"), &input).ok();
    }
}

#[test]
fn another_sample_s_reason_does_not_count() {
    let row = json!({
        "a": choices(&[(RIGHT, "stop"), (RIGHT, "length")]),
        "b": choices(&[("Let me think", "length")]),
        "texts": [RIGHT, RIGHT],
    });
    let rewards = |column: &str| {
        pipe(&format!("verify --format csv --solution-column {column}"), lines([row.clone()]))
            .column("reward")
            .join(" ")
    };
    assert_eq!(rewards("a"), "1 0");
    assert_eq!(rewards("texts"), "1 0");
    assert_eq!(rewards("a.choices.0.message.content"), "1");
    assert_eq!(rewards("texts.0"), "1");
    assert_eq!(rewards("texts.1"), "0");
}

#[test]
fn a_folder_is_one_group_unless_its_files_answer_the_same_boards() {
    let folder = Workdir::new();
    for model in ["a", "b"] {
        for (part, board) in ["A1B1", "A1A2"].iter().enumerate() {
            folder.write(
                &format!("runs/{model}/{part}.csv"),
                format!("board,completion\n{board},K:A1-B1\n"),
            );
        }
    }
    for (input, names) in [("runs", &["runs/a", "runs/b"][..]), ("runs/a", &["runs/a"])] {
        folder.run(&format!("verify {input} --report r.json --report r.svg -o out.csv")).exits(1);
        let report = folder.json("r.json");
        assert!(report["groups"].as_array().unwrap().iter().map(|group| &group["name"]).eq(names));
        assert!(folder.read("r.svg").starts_with("<svg"));
    }
}

#[test]
fn too_many_groups_or_samples_are_refused() {
    let models = lines((0..11_000).map(|model| json!({"model": model, "completion": RIGHT})));
    pipe("verify", &models).fails("--group-by none");
    pipe("verify", lines([json!({"completions": vec!["UR"; 200_000]})]))
        .fails("which is the limit");
}

#[test]
fn a_reason_counts_under_any_name_or_stops_the_run() {
    let spaced = choices(&[("Try:\nDL\nUL\nUR\nbut wait", "length")]);
    for name in ["request_output", "api_call"] {
        pipe(
            "verify --solution-column completion",
            lines([json!({"completion": RIGHT, name: spaced})]),
        )
        .exits(1)
        .says("length");
    }
    pipe("verify", lines([json!({"response": RIGHT, "qwen_thinking": "UL UL"})]))
        .fails("could both be");
    for (name, cell) in [("meta", "{'finish_reason': 'length'}"), ("finish_reason", "['stop']")] {
        pipe("verify", format!("board,completion,{name}\n{NEAR},{RIGHT},{cell}\n"))
            .fails("json.dumps");
    }
    let two =
        json!({"a": RIGHT, "a_finish_reason": "stop", "b": RIGHT, "b_finish_reason": "length"});
    pipe("verify --solution-column a", lines([two.clone()])).ok();
    pipe("verify --solution-column b", lines([two])).exits(1);
    pipe("verify", lines([json!({"result": {"type": "expired"}})])).exits(1).says("failed");
}
