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
        "camelot -n 300 --size 2..9x3..9 --knights 0..5 --unsolvable 0.2 --unsolvable-kind near",
        "admiral -n 3000 --moves 0..20 --balanced",
        "admiral -n 48 --moves 17..40 --balanced",
        "admiral -n 40 --moves any",
    ] {
        let corpus = generate(&format!("{request} --seed 1 --solution --best-moves"));
        let solved = pipe("solve --max-moves none --solution --best-moves", &corpus.stdout).ok();
        for name in ["moves", "status", "solution", "best_moves"] {
            assert!(corpus.column(name) == solved.column(name), "{request}");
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
        "admiral -n 300 --moves 18..27 --unsolvable 0.03",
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

/// How many boards need this many moves.
fn layer(moves: usize) -> f64 {
    column(include_str!("../../data/admiral-layers.csv"), "boards")[moves].parse().unwrap()
}

/// Any bias makes boards repeat more often than in a uniform draw.
#[test]
fn a_depth_past_20_gives_as_many_distinct_boards_as_a_uniform_draw() {
    for (moves, rows) in [(21, 150_000.0), (23, 150_000.0)] {
        let corpus = generate(&format!("admiral -n {rows} --moves {moves} --seed 1"));
        assert_eq!(Vec::from_iter(counts(corpus.column("moves")).into_keys()), [moves.to_string()]);
        let repeats = rows - counts(corpus.column("board")).len() as f64;
        let expected = rows + layer(moves) * (-rows / layer(moves)).exp_m1();
        assert!((repeats - expected).abs() < 4.0 * expected.sqrt(), "{repeats} for {expected}");
    }
}

#[test]
fn the_depths_of_a_range_past_20_get_the_shares_of_their_layers() {
    for (depths, rows) in [(16..=24, 20_000.0), (26..=31, 1000.0)] {
        let (least, most) = (depths.start(), depths.end());
        let corpus = generate(&format!("admiral -n {rows} --moves {least}..{most} --seed 1"));
        let (counts, total) =
            (counts(corpus.column("moves")), depths.clone().map(layer).sum::<f64>());
        assert_eq!(counts.len(), depths.clone().count());
        for moves in depths {
            let (count, expected) =
                (counts[&moves.to_string()] as f64, rows * layer(moves) / total);
            assert!((count - expected).abs() < 4.0 * expected.sqrt(), "{count} of {moves} moves");
        }
    }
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
        ("admiral -n 2000000 --moves 21 --unique", "only 989"),
        ("admiral -n 1 --knights 3", "camelot only"),
        ("camelot -n 1 --knights 64", "room for 63"),
        ("camelot -n 1 --knights 9 --moves 0..8", "at least 9 moves"),
        ("camelot -n 1 --knights 2 --moves 500", "never need more"),
        ("camelot -n 1 --knights 63 --moves 70", "fruitless draws, whose optimum was always 149"),
        ("camelot -n 1 --knights 1 --moves 6", "fruitless draws, whose optima ran from 1 to 5"),
        ("camelot -n 1 --size 2x2,8x8 --knights 4..9", "the 2x2 board has room for 3"),
        (
            "camelot -n 1 --size 1x9 --unsolvable 1 --unsolvable-kind near",
            "--unsolvable-kind random",
        ),
        ("admiral -n 1 --overlap", "no splits that could overlap"),
        ("admiral -n 1 --unsolvable 1.5", "not a fraction from 0 to 1"),
        ("admiral -n 1 --best-moves --no-labels", "leave out --no-labels"),
        ("admiral -n 1 --no-overlap", "no splits to keep apart"),
        ("admiral -n 1 --parts 2", "written into a folder"),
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
    let is_in_corner = |board: &String| {
        let bottom_row = board.rsplit('/').next().unwrap();
        bottom_row.starts_with('0') || bottom_row.ends_with('0')
    };
    let in_corner: Vec<_> = corpus.column("board").iter().map(is_in_corner).collect();
    assert_eq!(in_corner, [false, false, true, false, false, true, false, true]);
}

#[test]
fn a_seed_with_edge_cases_gives_the_rows_that_it_always_has() {
    for (request, hash) in [
        ("camelot -n 100", "64b03efa3090d7d5"),
        ("camelot -n 100 --size 12x10 --knights 2 --unique", "3b95b6d9061db153"),
        ("admiral -n 100 --moves 1..9 --balanced --unique", "2bf2ed9525807e7d"),
    ] {
        let corpus = generate(&format!("{request} --seed 1 --edge-cases"));
        assert_eq!(&sha256(&corpus.bytes[..])[..16], hash, "{request}");
    }
}

#[test]
fn each_row_s_size_is_uniform() {
    let sizes = |request: &str| {
        let boards = generate(&format!("camelot {request} --seed 1")).column("board");
        counts(
            boards
                .iter()
                .map(|board| board.split_once(':').map_or("8x8", |(size, _)| size).into())
                .collect(),
        )
    };
    assert_uniform(&sizes("-n 6000 --size 5..9x5..10 --knights 0..40"), 30);
    // Most draws on 8x2 are unsolvable, and few on 8x8 have so short a solution.
    assert_uniform(&sizes("-n 900 --size 8x2,8x8,5x5 --knights 3 --moves 3..5"), 3);
    // A size gives way where the boards cannot or do not exist.
    assert_eq!(Vec::from_iter(sizes("-n 20 --size 3x3,8x8 --unsolvable 1").into_keys()), ["3x3"]);
    assert_eq!(
        Vec::from_iter(sizes("-n 20 --size 5x5,20x20 --knights 1 --moves 6").into_keys()),
        ["20x20"]
    );
}

/// The best accuracy of telling unsolvable boards by a count, with any rule at all.
fn accuracy_of(request: &str, count: fn(ship: usize, row: usize) -> usize) -> f64 {
    let corpus = generate(&format!("admiral -n 4000 --unsolvable 0.5 --seed 1 {request}"));
    let mut by_count: BTreeMap<usize, [u32; 2]> = BTreeMap::new();
    for (board, status) in corpus.column("board").iter().zip(corpus.column("status")) {
        let ships = board
            .split('/')
            .enumerate()
            .flat_map(|(row, ships)| ships.bytes().map(move |ship| (ship - b'0', row)));
        let total = ships.map(|(ship, row)| count(ship.into(), row)).sum();
        by_count.entry(total).or_default()[usize::from(status == "unsolvable")] += 1;
    }
    assert_eq!(by_count.values().map(|[_, unsolvable]| unsolvable).sum::<u32>(), 2000);
    by_count.values().map(|[solvable, unsolvable]| *solvable.max(unsolvable)).sum::<u32>() as f64
        / 4000.0
}

#[test]
fn near_misses_cannot_be_told_by_their_misplaced_ships() {
    let misplaced = |ship, row| usize::from(ship != row);
    assert!(accuracy_of("--unsolvable-kind random", misplaced) > 0.9);
    assert!(accuracy_of("--quiet", misplaced) < 0.55);
    assert!(accuracy_of("--unsolvable-kind near", usize::abs_diff) < 0.55);
}

#[test]
fn a_camelot_near_miss_is_one_step_of_one_knight_from_a_wanted_board() {
    let corpus = generate(
        "camelot -n 40 --size 8x2 --knights 3 --moves 4..5 --unsolvable 1 --unsolvable-kind near --seed 1",
    );
    assert_eq!(corpus.column("status"), ["unsolvable"; 40]);
    for board in corpus.column("board") {
        let mut neighbours = b"board\n".to_vec();
        for letter in (6..board.len()).step_by(2) {
            for (column, row) in (-1..=1).flat_map(|column| (-1..=1).map(move |row| (column, row)))
            {
                let mut shifted = board.clone().into_bytes();
                shifted[letter] = shifted[letter].wrapping_add_signed(column);
                shifted[letter + 1] = shifted[letter + 1].wrapping_add_signed(row);
                neighbours.extend(shifted.into_iter().chain([b'\n']));
            }
        }
        let optima = pipe("solve", neighbours).column("moves");
        assert!(optima.iter().any(|moves| moves == "4" || moves == "5"), "{board}");
    }
}

#[test]
fn a_balanced_corpus_says_which_depths_repeat() {
    generate("admiral -n 2000 --balanced --seed 1").says(
        "boards repeat at depth 1..8, where there are too few for 100 rows each; with --unique",
    );
    generate("camelot -n 3000 --knights 1..4 --moves 1..6 --balanced --seed 1")
        .says("boards repeat at depth 1..2,");
    let few = generate("admiral -n 10 --moves 1..5 --balanced --seed 1");
    assert!(!few.stderr.contains("repeat"), "{}", few.stderr);
    for request in
        ["admiral -n 500 --moves 12..16 --balanced", "admiral -n 2000 --balanced --unique"]
    {
        assert!(!generate(&format!("{request} --seed 1")).stderr.contains("repeat"));
    }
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

#[test]
fn a_prompt_style_implies_a_prompt() {
    assert!(
        generate("admiral -n 1 --prompt-style tagged --seed 1").column("prompt")[0]
            .contains("<answer>")
    );
}
