//! Labels for policies, and the grading of a model's replies.

use crate::workdir::*;

#[test]
fn steps_follow_each_solution_and_every_command_reads_their_positions() {
    let folder = Workdir::new();
    folder.write("in.csv", "id,board\n1,D4A3A8\n2,2x2:A1A2B2\n3,Z9\n");
    folder.run("steps in.csv -o steps.csv").exits(1);
    let steps = folder.read("steps.csv");
    assert!(steps.starts_with("id,board,step,position,moves_left,move,best_moves\n"));
    assert_eq!(column(&steps, "id"), ["1", "1", "1", "1", "1", "2", "3"]);
    assert_eq!(column(&steps, "moves_left"), ["4", "3", "2", "1", "0", "", ""]);
    assert_eq!(column(&steps, "move")[..4].join(" "), "K:D4-C4 N:A8-B6 N:B6-C4 KN:C4-A3");
    assert_eq!(column(&steps, "position")[4], "A3+A3A3");

    let again = folder.run("solve steps.csv --column position --best-moves").exits(1);
    assert_eq!(again.column("moves"), column(&steps, "moves_left"));
    assert_eq!(again.column("best_moves"), column(&steps, "best_moves"));
    let mounted = pipe("verify", "board,solution\nD2+D2C3,K:D2-C3\n").exits(1);
    assert_eq!(mounted.column("verdict"), ["illegal"]);
}

#[test]
fn whatever_a_prompt_asks_for_is_accepted() {
    let run = pipe(
        "solve --puzzle mixed --prompt-style tagged --solution",
        format!("board\n{NEAR}\nD4A3A8\nE5\n"),
    )
    .ok();
    let mut replies = String::new();
    for ((board, prompt), moves) in
        run.column("board").iter().zip(run.column("prompt")).zip(run.column("solution"))
    {
        assert!(prompt.contains("<answer>"));
        let reply = format!("{prompt}\nLet me think.\n<answer>{moves}</answer>");
        replies += &format!("{}\n", serde_json::json!({"board": board, "response": reply}));
    }
    let graded = pipe("verify --puzzle mixed --extract --format csv", &replies).ok();
    assert_eq!(graded.column("answer"), run.column("solution"));
    pipe("verify --puzzle mixed --solution-column response", &replies).ok();
    pipe("verify --puzzle mixed --solution-column response --no-extract", &replies).exits(1);
}

#[test]
fn rewards_and_the_analysis_tell_a_near_miss_from_noise() {
    let answers = ["DL UL UR", "DL UL UR DR UL", "DL UL", "DL DL", "UR", "?"];
    let input =
        format!("board,solution\n{}", answers.map(|moves| format!("{NEAR},{moves}\n")).concat());
    let rewards = |kind| {
        let run = pipe(&format!("verify --reward {kind}"), &input).exits(1);
        run.column("reward")
            .iter()
            .map(|reward| format!("{:.2}", reward.parse::<f64>().unwrap()))
            .collect::<Vec<_>>()
    };
    assert_eq!(rewards("binary"), ["1.00", "0.00", "0.00", "0.00", "0.00", "0.00"]);
    assert_eq!(rewards("progress"), ["1.00", "0.67", "0.33", "0.00", "0.00", "0.00"]);
    let analysis = pipe("verify --analyze", &input).exits(1);
    assert_eq!(analysis.column("length"), ["3", "5", "2", "2", "0", ""]);
    assert_eq!(analysis.column("remaining"), ["0", "0", "1", "3", "3", ""]);
    assert_eq!(analysis.column("first_mistake"), ["", "4", "", "2", "1", ""]);
}

#[test]
fn a_report_gives_accuracy_by_optimum_in_each_format() {
    let folder = Workdir::new();
    let rows = ["DL UL UR", "UR", "UR", "UR"].map(|moves| format!("{NEAR},{moves}\n")).concat();
    folder.write(
        "in.csv",
        format!("board,solution\n{rows}{}", "1/01/222/3333/44444/555555,UR\n".repeat(4)),
    );
    for name in ["a.json", "a.md", "a.svg"] {
        folder.run(&format!("verify in.csv -o out.csv --report {name}")).exits(1).says("pass@");
    }
    let report = folder.json("a.json");
    let groups = report["by_optimum"].as_array().unwrap().iter();
    let counts: Vec<_> = groups
        .map(|group| ["optimum", "rows", "correct"].map(|key| group[key].as_u64().unwrap()))
        .collect();
    assert_eq!(counts, [[1, 4, 4], [3, 4, 1]]);
    assert_eq!(report["by_optimum"][1]["pass_at_k"]["2"], 0.5);
    assert!(folder.read("a.md").contains("pass@4") && folder.read("a.svg").starts_with("<svg"));
    folder.run("verify in.csv --report a.pdf").fails(".svg");
}
