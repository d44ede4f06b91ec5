use super::*;
use crate::ops::scores::{Grade, Samples, Scores};
use crate::ops::{Difficulty, Tally};

/// The scores of boards, each given as its optimum, its rows and how many of those are correct.
fn scores(boards: &[(u32, u64, u64)]) -> Scores {
    let mut sum = Scores::default();
    for (board, &(optimum, rows, correct)) in boards.iter().enumerate() {
        let difficulty = Difficulty::Optimum(optimum);
        let row = |row: u64| {
            let (verdict, reward) =
                if row < correct { (Verdict::Correct, 1.0) } else { (Verdict::Longer, 0.5) };
            Grade { difficulty: Some(difficulty), verdict, reward }
        };
        let mut scores = Scores::of((0..rows).map(row));
        scores.add_samples(&board.to_string(), Samples { difficulty, rows, correct });
        sum.add(&scores);
    }
    sum
}

fn overall(boards: &[(u32, u64, u64)]) -> Figures {
    Series::new(&scores(boards)).overall
}

#[track_caller]
fn assert_interval(boards: &[(u32, u64, u64)], expected: [f64; 2]) {
    let (low, high) = overall(boards).interval().unwrap();
    assert_eq!([low, high].map(|end| (end * 1e4).round() / 1e4), expected);
}

#[test]
fn pass_at_k_is_the_share_of_subsets_with_a_correct_row() {
    for correct in 0..=7 {
        for k in 1..=7 {
            let subsets = || (0..1u32 << 7).filter(|subset| subset.count_ones() == k);
            let passing = subsets().filter(|subset| subset % (1 << correct) != 0).count();
            let found = overall(&[(3, 7, correct)]).pass_at(k.into()).unwrap();
            assert!((found - passing as f64 / subsets().count() as f64).abs() < 1e-12);
        }
    }
}

#[test]
fn pass_at_k_weighs_boards_alike_and_leaves_none_out() {
    let group = overall(&[(3, 2, 2), (3, 8, 0)]);
    assert_eq!(group.share(Verdict::Correct), Some(0.2));
    assert_eq!([1, 2, 3].map(|k| group.pass_at(k)), [Some(0.5), Some(0.5), None]);
}

#[test]
fn repeating_an_answer_does_not_narrow_the_interval() {
    let boards = |rows: u64, right: usize| -> Vec<_> {
        (0..10).map(|board| (3, rows, if board < right { rows } else { 0 })).collect()
    };
    for rows in [1, 50] {
        assert_interval(&boards(rows, 8), [0.4902, 0.9433]);
        assert_interval(&boards(rows, 0), [0.0, 0.2775]);
        assert_interval(&boards(rows, 10), [0.7225, 1.0]);
    }
    // Boards that are all alike count by their rows.
    assert_interval(&[(3, 10, 5); 10], [0.4038, 0.5962]);
}

#[test]
fn ranges_cover_every_row_once() {
    let series = Series::new(&scores(&[(2, 1, 1), (3, 2, 0), (9, 4, 1)]));
    let rows = |(name, group): (String, Figures)| format!("{name}: {}", group.rows());
    let found: Vec<_> = series.ranges(3, &series).into_iter().map(rows).collect();
    assert_eq!(found, ["2-4: 3", "5-7: 0", "8-9: 4"]);
}

#[test]
fn scores_survive_a_checkpoint() {
    let mut tally = Tally { scores: scores(&[(2, 4, 1), (5, 4, 3)]), ..Tally::default() };
    tally.scores.add_group("a".into(), scores(&[(2, 4, 1)]));
    let stored = serde_json::to_string(&tally).unwrap();
    assert_eq!(serde_json::from_str::<Tally>(&stored).unwrap(), tally);
}

#[test]
fn counts_of_format_1_load_and_give_no_partial_breakdown() {
    let stored = r#"{"rows": 4, "verdicts": [3, 1], "reward": 3500000}"#;
    let mut resumed = serde_json::from_str::<Tally>(stored).unwrap().scores;
    resumed.add(&scores(&[(2, 4, 1)]));
    assert_eq!(
        (resumed.overall.count(Verdict::Correct), resumed.overall.mean_reward()),
        (4, Some(0.75))
    );
    assert!(Series::new(&resumed).by_difficulty.is_empty());
}

#[test]
fn a_report_of_no_rows_has_no_figures() {
    let report = Report::new(&Scores::default(), Subject::default());
    assert_eq!(
        report.json().parse::<serde_json::Value>().unwrap()["overall"]["accuracy"],
        Value::Null
    );
    for format in [ReportFormat::Markdown, ReportFormat::Svg] {
        assert!(!report.render(format).contains("NaN"));
    }
}

#[test]
fn groups_are_compared_on_the_boards_that_they_share() {
    let mut all = Scores::default();
    all.add_group("a".into(), scores(&[(2, 4, 4), (3, 4, 1), (3, 4, 0)]));
    all.add_group("b".into(), scores(&[(2, 2, 1), (3, 2, 0)]));
    let json = Report::new(&all, Subject::default()).json().parse::<serde_json::Value>().unwrap();
    assert_eq!(
        (&json["difference"]["boards"], &json["difference"]["estimate"]),
        (&json!(2), &json!(0.375))
    );
    assert_eq!(
        (&json["overall"]["boards"], &json["overall"]["pass_at_k"]),
        (&json!(3), &Value::Null)
    );
    assert_eq!(json["groups"][1]["overall"]["pass_at_k"]["2"], 0.5);

    // Rows from a checkpoint without groups must not leave partial ones.
    all.add(&scores(&[(2, 1, 1)]));
    assert!(Report::new(&all, Subject::default()).groups.is_empty());
}

#[test]
fn the_interval_of_a_difference_covers_the_truth_95_times_in_100() {
    const RUNS: u32 = 1500;
    let mut rng = fastrand::Rng::with_seed(1);
    // A board's ease is uniform, and a model with the power p is right with the chance ease^p.
    for (boards, samples, powers) in [
        (10, 1, [1, 1]),
        (30, 1, [1, 3]),
        (30, 4, [1, 2]),
        (50, 1, [30, 50]),
        (200, 1, [1, 2]),
        (200, 4, [1, 4]),
    ] {
        let truth = 1.0 / f64::from(powers[0] + 1) - 1.0 / f64::from(powers[1] + 1);
        let mut board = |_| {
            let ease = rng.f64();
            let [first, second] = powers
                .map(|power| (0..samples).filter(|_| rng.f64() < ease.powi(power)).count() as f64);
            (first - second) / f64::from(samples)
        };
        let covers = |_: &u32| {
            let (low, high) =
                Difference::of(&(0..boards).map(&mut board).collect::<Vec<_>>()).unwrap().interval;
            (low..=high).contains(&truth)
        };
        let coverage = (0..RUNS).filter(covers).count() as f64 / f64::from(RUNS);
        // With few boards it errs on the safe side.
        assert!(
            coverage >= 0.94 && (boards < 200 || coverage <= 0.975),
            "{boards}, {samples}: {coverage}"
        );
    }
}

#[test]
fn a_short_name_shows_what_tells_it_from_the_others() {
    let short = |names: &[&str]| super::chart::short_names(names).join(" ");
    assert_eq!(short(&["a.jsonl", "b.jsonl"]), "a.jsonl b.jsonl");
    let models = ["8B-Instruct-step100", "70B-Instruct-step100", "70B-Instruct-step200"];
    let paths = models.map(|model| format!("runs/Llama-{model}/replies.jsonl"));
    assert_eq!(
        short(&[&paths[0], &paths[1], &paths[2], "runs/qwen.jsonl"]),
        "Llama 8B Llama 70B step100 Llama 70B step200 runs/qwen.jsonl"
    );
    let twins = ["1", "2"].map(|digit| format!("{0}{digit}{0}", "x".repeat(30)));
    assert!(short(&[&twins[0], &twins[1]]).starts_with("1: x"));
}
