use std::collections::{BTreeMap, BTreeSet};

use crate::workdir::*;

fn generate(request: &str) -> Run {
    run(&format!("generate {request}")).ok()
}

fn counts(values: Vec<String>) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    values.into_iter().for_each(|value| *counts.entry(value).or_default() += 1);
    counts
}

/// Fails a fair draw about once in a million seeds.
fn assert_uniform(counts: &BTreeMap<String, usize>, kinds: usize) {
    let expected = counts.values().sum::<usize>() as f64 / kinds as f64;
    let chi_square: f64 =
        counts.values().map(|&count| (count as f64 - expected).powi(2) / expected).sum();
    assert_eq!(counts.len(), kinds);
    assert!(
        (chi_square - kinds as f64).abs() < 5.5 * (2.0 * kinds as f64).sqrt(),
        "{chi_square} for {kinds} kinds"
    );
}

#[test]
fn labels_are_what_solve_finds_and_verify_accepts() {
    for request in [
        "camelot -n 3000 --edge-cases",
        "camelot -n 300 --size 3x3 --unsolvable 0.25 --canonical",
        "camelot -n 200 --size 12x9 --knights 2..5 --moves 8..11 --balanced --prompt",
        "admiral -n 3000 --edge-cases --unsolvable 0.1",
        "admiral -n 48 --moves 17..40 --balanced",
        "admiral -n 40 --moves any",
    ] {
        let corpus = generate(&format!("{request} --seed 1 --solution"));
        let solved = pipe("solve --max-moves none --solution", &corpus.stdout).ok();
        for name in ["moves", "status", "solution"] {
            assert!(corpus.column(name) == solved.column(&format!("{name}_2")), "{request}");
        }
        pipe("verify", &corpus.stdout).ok();
    }
}

#[test]
fn a_seed_gives_the_same_bytes_on_any_threads_and_in_shards() {
    for request in [
        "camelot -n 5000 --knights 1..3 --moves 3..6 --balanced",
        "admiral -n 5000 --unsolvable 0.3 --edge-cases",
        "admiral -n 90 --moves 45..50",
    ] {
        let whole = generate(&format!("{request} --seed 7 --threads 1")).stdout;
        assert!(whole == generate(&format!("{request} --seed 7 --threads 5")).stdout);
        let shards =
            (1..=3).map(|shard| generate(&format!("{request} --seed 7 --shard {shard}/3")).stdout);
        assert!(
            shards.reduce(|all, part| all + part.split_once('\n').unwrap().1).unwrap() == whole
        );
        let unique = [1, 5].map(|threads| {
            generate(&format!("{request} --seed 7 --unique --threads {threads}")).stdout
        });
        assert!(unique[0] == unique[1]);
    }
}

#[test]
fn seeds_are_unrelated_and_a_chosen_one_is_printed() {
    let [one, two] = [1, 2].map(|seed| {
        BTreeSet::from_iter(
            generate(&format!("camelot -n 2000 --knights 8 --seed {seed}")).column("board"),
        )
    });
    assert_eq!(one.union(&two).count(), 4000);
    let unseeded = generate("admiral -n 20 --quiet");
    generate(&format!(
        "admiral -n 20 --seed {}",
        unseeded.stderr.trim().strip_prefix("seed: ").unwrap()
    ))
    .prints(&unseeded.stdout);
}

#[test]
fn draws_are_uniform() {
    assert_uniform(&counts(generate("admiral -n 50000 --moves 8 --seed 1").column("board")), 474);
    assert_uniform(
        &counts(generate("admiral -n 20000 --moves 0..5 --seed 1").column("board")),
        1 + 2 + 4 + 10 + 26 + 66,
    );
    assert_uniform(
        &counts(generate("camelot -n 30000 --size 3x4 --knights 2 --seed 1").column("board")),
        12 * 11 * 10,
    );
    let boards = generate("admiral -n 50000 --moves any --no-labels --seed 1").column("board");
    assert_uniform(
        &counts(boards.iter().map(|board| board.find('0').unwrap().to_string()).collect()),
        21,
    );
    // The two 1s are equally likely in any pair of the 19 cells that are not corners.
    let ones = |board: &String| format!("{:?}", board.match_indices('1').collect::<Vec<_>>());
    assert_uniform(
        &counts(
            boards
                .iter()
                .filter(|board| {
                    board.ends_with('5') && board.contains("/5") && &board[20..21] == "5"
                })
                .map(ones)
                .collect(),
        ),
        171,
    );
}

#[test]
fn balanced_depths_and_unsolvable_boards_get_their_shares() {
    let shares = counts(
        generate("admiral -n 100 --moves 3..6 --balanced --unsolvable 0.2 --seed 1")
            .column("moves"),
    );
    assert_eq!(
        Vec::from_iter(shares),
        ["", "3", "4", "5", "6"].map(|moves| (moves.to_string(), 20))
    );
}

#[test]
fn a_depth_that_runs_out_gives_all_it_has() {
    let corpus = generate("admiral -n 60 --moves 0..6 --balanced --unique --canonical --seed 1")
        .says("boards of 3 moves ran out after 5");
    assert_eq!(
        Vec::from_iter(counts(corpus.column("moves")).into_values()),
        [1, 1, 2, 5, 13, 19, 19]
    );
    assert_eq!(counts(corpus.column("canonical")).len(), 60);
    assert_eq!(
        counts(
            generate("camelot -n 10 --knights 0 --unique --canonical --seed 1").column("canonical")
        )
        .len(),
        10
    );
    assert_eq!(
        counts(
            generate("admiral -n 9 --moves 0..3 --unique --canonical --seed 1").column("canonical")
        )
        .len(),
        9
    );
}

#[test]
fn a_rare_depth_on_a_large_board_is_found_and_empty_depths_are_one_note() {
    assert_eq!(
        generate("camelot -n 2 --size 99x26 --moves 300 --seed 1").column("moves"),
        ["300"; 2]
    );
    generate("camelot -n 9 --knights 4 --moves 0..6 --balanced --unique --seed 1")
        .says("boards of 0..3 moves ran out after 0");
}

#[test]
fn a_request_that_cannot_be_met_ends_with_the_reason() {
    for (request, message) in [
        ("admiral -n 1 --moves 76", "no board needs more than 75"),
        ("admiral -n 9 --moves 60..99 --balanced", "--tables complete"),
        ("admiral -n 1 --moves 70", "--tables complete"),
        ("admiral -n 10 --moves 0..3 --unique", "only 9"),
        ("admiral -n 2000000 --moves 21 --unique", "only 989000"),
        ("admiral -n 1 --knights 3", "camelot only"),
        ("camelot -n 1 --knights 64", "room for 63"),
        ("camelot -n 1 --knights 9 --moves 0..8", "at least 9 moves"),
        ("camelot -n 1 --knights 2 --moves 500", "never need more"),
        ("camelot -n 1 --knights 63 --moves 70", "fruitless draws"),
        ("camelot -n 1 --size 99x26 --knights 1 --moves 60", "fruitless draws"),
        ("camelot -n 11 --knights 0 --unique", "found 10"),
        ("camelot -n 1 --unsolvable 0.5", "can always meet"),
        ("camelot -n 1 --balanced", "needs a range"),
        ("camelot -n 1 --moves 5..3", "low to high"),
        ("camelot -n 1 --shard 1/2", "needs --seed"),
        ("camelot -n 1 --shard 1/2 --seed 1 --unique", "cannot go with --unique"),
        ("camelot -n 1 --split train=1", "name it with -o"),
    ] {
        run(&format!("generate {request}")).fails(message);
    }
}

#[test]
fn admiral_s_edge_cases_straddle_the_limit() {
    let corpus = generate("admiral -n 8 --edge-cases --seed 1");
    assert_eq!(corpus.column("moves"), ["0", "1", "5", "19", "20", "21", "", ""]);
    assert!(corpus.column("board")[5].contains("/0") || corpus.column("board")[5].ends_with('0'));
}

#[test]
fn a_prompt_has_the_rules_the_board_and_the_notation() {
    let prompt =
        &generate("admiral -n 1 --moves 0 --prompt --no-labels --seed 1").column("prompt")[0];
    assert!(
        prompt.contains("fewest moves")
            && prompt.contains("\n     0\n    1 1\n   2 2 2\n")
            && prompt.contains("DL (down and left)")
    );
    let prompt =
        &generate("camelot -n 2 --size 2x3 --edge-cases --prompt --seed 1").column("prompt")[1];
    assert!(
        prompt.contains("one knight (N), on C2")
            && prompt.contains("\n 2  .  .  N\n 1  K  .  .\n    A  B  C\n")
            && prompt.contains("KN:B1-C3")
    );
}
