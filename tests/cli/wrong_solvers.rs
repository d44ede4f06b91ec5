//! A gallery of solvers with typical mistakes. The default tests must catch each of them whatever
//! the seed, and pass the same solvers without the mistake.

use std::collections::VecDeque;

use crate::workdir::*;

/// The input and the expected answers of each test in the folder `tests`.
fn read_tests(folder: &Workdir) -> Vec<(String, String)> {
    let read = |number, kind| folder.read(&format!("tests/{number:02}.{kind}"));
    let tests = folder.json("tests/manifest.json")["tests"].as_u64().unwrap();
    (1..=tests).map(|number| (read(number, "in"), read(number, "ans"))).collect()
}

/// The folders that a new user gets, with no flag but the seed. All their tests must be valid.
fn default_folders(puzzle: &str, judge: &str) -> [Vec<(String, String)>; 3] {
    [1, 2, 3].map(|seed| {
        let folder = Workdir::new();
        folder
            .run(&format!("generate {puzzle} -n 30 --seed {seed} --format {judge} -o tests"))
            .ok();
        folder.run(&format!("judge {judge} --validate --tests tests")).ok();
        read_tests(&folder)
    })
}

/// The tests that `request` makes of edge cases alone.
fn edge_case_tests(request: &str) -> Vec<(String, String)> {
    let folder = Workdir::new();
    let generate =
        |rows| folder.run(&format!("generate {request} -n {rows} --seed 1 -o tests")).ok();
    generate(50);
    generate(folder.json("tests/manifest.json")["edge_cases"].as_array().unwrap().len());
    read_tests(&folder)
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum CamelotMistake {
    PickupWithin(i32),
    KingAlwaysWalks,
    KingStepsOnlyStraight,
    NearestKnightFetches,
    NoDetourForTheKing,
    GathersWhereKnightsDoBest,
    GathersOnAPiece,
    GathersWithinThePieces,
    GathersOffTheRim,
    DistancesOfAnEndlessBoard,
    NeedsAKnight,
    UnreachableIsMinusOne,
    SwapsRowsAndColumns,
}

/// A row and a column.
type Square = (i32, i32);
const FAR: i32 = 1_000_000;

/// Knight distances from `start` to each square, where a knight may go `margin` squares off the board.
fn jumps_from(start: Square, (rows, columns): Square, margin: i32) -> Vec<i32> {
    let (height, width) = (rows + 2 * margin, columns + 2 * margin);
    let index = |(row, column): Square| ((row + margin) * width + column + margin) as usize;
    let is_inside = |(row, column): Square| {
        (-margin..rows + margin).contains(&row) && (-margin..columns + margin).contains(&column)
    };
    let (mut jumps, mut queue) =
        (vec![FAR; (height * width) as usize], VecDeque::from([(start, 0)]));
    while let Some((square, distance)) = queue.pop_front() {
        if is_inside(square) && jumps[index(square)] == FAR {
            jumps[index(square)] = distance;
            for (down, right) in
                [(1, 2), (2, 1), (-1, 2), (-2, 1), (1, -2), (2, -1), (-1, -2), (-2, -1)]
            {
                queue.push_back(((square.0 + down, square.1 + right), distance + 1));
            }
        }
    }
    squares((rows, columns)).into_iter().map(|square| jumps[index(square)]).collect()
}

fn squares((rows, columns): Square) -> Vec<Square> {
    (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column))).collect()
}

/// The size and the pieces of an input of either judge.
fn read_camelot(input: &str) -> (Square, Vec<Square>) {
    let words: Vec<_> = input.split_whitespace().collect();
    let text = match words[..] {
        [board] => board.to_string(),
        _ => format!("{}x{}:{}", words[0], words[1], words[2..].concat()),
    };
    let board: muster::camelot::Board = text.parse().unwrap();
    let pieces = [&[board.king()], board.knights()].concat();
    let pieces =
        pieces.iter().map(|square| (square.row() as i32, square.column() as i32)).collect();
    ((board.size().rows() as i32, board.size().columns() as i32), pieces)
}

fn solve_camelot(input: &str, mistake: Option<CamelotMistake>) -> i32 {
    use CamelotMistake::*;
    let makes = |kind| mistake == Some(kind);
    let (size, pieces) = read_camelot(input);
    let size = if makes(SwapsRowsAndColumns) { (size.1, size.0) } else { size };
    let (king, all) = (pieces[0], squares(size));
    let distances = |start| {
        let jumps = jumps_from(start, size, if makes(DistancesOfAnEndlessBoard) { 4 } else { 0 });
        Vec::from_iter(
            jumps
                .into_iter()
                .map(|jumps| if jumps == FAR && makes(UnreachableIsMinusOne) { -1 } else { jumps }),
        )
    };
    let walk = |to: usize| {
        let (rows, columns) = ((all[to].0 - king.0).abs(), (all[to].1 - king.1).abs());
        if makes(KingStepsOnlyStraight) { rows + columns } else { rows.max(columns) }
    };
    let knights: Vec<_> = pieces[1..].iter().map(|&knight| distances(knight)).collect();
    let direct = |goal: usize| knights.iter().map(|knight| knight[goal]).sum::<i32>();
    let least_direct = (0..all.len()).map(direct).min().unwrap();
    let to_king = |knight: &Vec<i32>| {
        all.iter().position(|&square| square == king).map(|square| knight[square])
    };
    let nearest = knights.iter().map(to_king).min().flatten();
    let is_between = |at: i32, side: fn(&Square) -> i32| {
        pieces.iter().any(|piece| side(piece) <= at) && pieces.iter().any(|piece| side(piece) >= at)
    };

    let mut best = FAR;
    for (goal, &(row, column)) in all.iter().enumerate() {
        let is_tried = match mistake {
            Some(GathersWhereKnightsDoBest) => direct(goal) == least_direct,
            Some(GathersOnAPiece) => pieces.contains(&(row, column)),
            Some(GathersWithinThePieces) => {
                is_between(row, |piece| piece.0) && is_between(column, |piece| piece.1)
            }
            Some(GathersOffTheRim) => {
                knights.is_empty()
                    || ((1..size.0 - 1).contains(&row) && (1..size.1 - 1).contains(&column))
            }
            Some(NeedsAKnight) => !knights.is_empty(),
            _ => true,
        };
        let direct = direct(goal);
        if !is_tried || direct >= best {
            continue;
        }
        best = best.min(direct + walk(goal));
        let onward = distances((row, column));
        for knight in knights
            .iter()
            .filter(|knight| !makes(NearestKnightFetches) || to_king(knight) == nearest)
        {
            for pickup in 0..all.len() {
                let detour = knight[pickup] + onward[pickup] - knight[goal];
                let is_tried = match mistake {
                    Some(PickupWithin(reach)) => walk(pickup) <= reach,
                    Some(NoDetourForTheKing) => detour == 0,
                    _ => !makes(KingAlwaysWalks),
                };
                if is_tried {
                    best = best.min(direct + detour + walk(pickup));
                }
            }
        }
    }
    best
}

fn passes_camelot(tests: &[(String, String)], mistake: Option<CamelotMistake>) -> bool {
    tests.iter().all(|(input, answer)| solve_camelot(input, mistake).to_string() == answer.trim())
}

#[test]
fn the_default_tests_catch_wrong_camelot_solvers() {
    use CamelotMistake::*;
    let on_any_size = [
        KingAlwaysWalks,
        KingStepsOnlyStraight,
        NearestKnightFetches,
        NoDetourForTheKing,
        GathersWhereKnightsDoBest,
        GathersOnAPiece,
        GathersWithinThePieces,
        GathersOffTheRim,
        DistancesOfAnEndlessBoard,
        NeedsAKnight,
    ];
    for (judge, more) in
        [("poj1178", &[][..]), ("usaco", &[UnreachableIsMinusOne, SwapsRowsAndColumns])]
    {
        let edge_cases = edge_case_tests(&format!("camelot --format {judge}"));
        for mut tests in default_folders("camelot", judge).into_iter().chain([edge_cases]) {
            // Hundreds of knights would take this solver too long.
            tests.retain(|(input, _)| input.len() < 200);
            assert!(passes_camelot(&tests, None), "{judge}");
            for mistake in (0..=4).map(PickupWithin).chain(on_any_size).chain(more.iter().copied())
            {
                assert!(!passes_camelot(&tests, Some(mistake)), "{mistake:?} passes {judge}");
            }
        }
    }
}

#[test]
fn five_usaco_tests_catch_the_commonest_mistakes() {
    use CamelotMistake::*;
    let folder = Workdir::new();
    folder.run("generate camelot -n 5 --format usaco -o tests").ok();
    let tests = read_tests(&folder);
    for mistake in [
        PickupWithin(2),
        KingStepsOnlyStraight,
        GathersWithinThePieces,
        UnreachableIsMinusOne,
        NoDetourForTheKing,
    ] {
        assert!(!passes_camelot(&tests, Some(mistake)), "{mistake:?}");
    }
}

#[test]
fn the_edge_cases_of_other_sizes_catch_near_pickups_and_endless_boards() {
    use CamelotMistake::*;
    for size in ["12x10", "30x26"] {
        let mut tests =
            edge_case_tests(&format!("camelot --format usaco --size {size} --knights 3"));
        // The full board would take this solver too long.
        tests.retain(|(input, _)| input.len() < 100);
        assert!(passes_camelot(&tests, None), "{size}");
        for mistake in [PickupWithin(2), PickupWithin(3), DistancesOfAnEndlessBoard] {
            assert!(!passes_camelot(&tests, Some(mistake)), "{mistake:?} passes {size}");
        }
    }
}

/// No board of distinct squares is known to catch this one, and the judges allow no others.
#[test]
fn a_table_s_edge_cases_catch_pickups_within_five_squares() {
    let corpus = run("generate camelot -n 20 --size 8x8 --edge-cases --seed 1").ok();
    let tests: Vec<_> = corpus.column("board").into_iter().zip(corpus.column("moves")).collect();
    assert!(passes_camelot(&tests, None));
    assert!(!passes_camelot(&tests, Some(CamelotMistake::PickupWithin(5))));
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum AdmiralMistake {
    Limit(i32),
    MakesAtLeastOneMove,
    MeetsOnlyAtEvenDepths,
    SwapsWithinARowToo,
    MovesOnlyAlongOneDiagonal,
    /// The bound counts the flagship's rows too, so it can exceed the optimum.
    PrunesTooMuch,
    AnswersWithItsBound,
}

/// Iterative deepening, bounded by the rows between each ship and its own.
struct AdmiralSearch {
    ships: [[i32; 6]; 6],
    mistake: Option<AdmiralMistake>,
}

impl AdmiralSearch {
    fn rows_off(&self, (row, column): (usize, usize)) -> i32 {
        let ship = self.ships[row][column];
        let is_counted = ship != 0 || matches!(self.mistake, Some(AdmiralMistake::PrunesTooMuch));
        if is_counted { (ship - row as i32).abs() } else { 0 }
    }

    fn reaches_goal(
        &mut self,
        at: (usize, usize),
        previous: (usize, usize),
        bound: i32,
        moves_left: i32,
    ) -> bool {
        if bound > moves_left || moves_left == 0 {
            return bound == 0;
        }
        let steps: &[(isize, isize)] = match self.mistake {
            Some(AdmiralMistake::SwapsWithinARowToo) => {
                &[(-1, -1), (-1, 0), (1, 0), (1, 1), (0, -1), (0, 1)]
            }
            Some(AdmiralMistake::MovesOnlyAlongOneDiagonal) => &[(-1, 0), (1, 0)],
            _ => &[(-1, -1), (-1, 0), (1, 0), (1, 1)],
        };
        steps.iter().any(|&(down, right)| {
            let to = (at.0.wrapping_add_signed(down), at.1.wrapping_add_signed(right));
            if to.0 > 5 || to.1 > to.0 || to == previous {
                return false;
            }
            let (ship, before) = (self.ships[to.0][to.1], self.rows_off(at) + self.rows_off(to));
            (self.ships[at.0][at.1], self.ships[to.0][to.1]) = (ship, 0);
            let bound = bound - before + self.rows_off(at) + self.rows_off(to);
            let is_found = self.reaches_goal(to, at, bound, moves_left - 1);
            (self.ships[at.0][at.1], self.ships[to.0][to.1]) = (0, ship);
            is_found
        })
    }
}

fn solve_admiral(numbers: &[i32], mistake: Option<AdmiralMistake>) -> String {
    use AdmiralMistake::*;
    let cells: Vec<_> = (0..6).flat_map(|row| (0..=row).map(move |column| (row, column))).collect();
    let mut search = AdmiralSearch { ships: [[0; 6]; 6], mistake };
    cells.iter().zip(numbers).for_each(|(&(row, column), &ship)| search.ships[row][column] = ship);
    let flagship = cells[numbers.iter().position(|&ship| ship == 0).unwrap()];
    let bound = cells.iter().map(|&cell| search.rows_off(cell)).sum();
    let limit = if let Some(Limit(limit)) = mistake { limit } else { 20 };
    let mut depths = (0..=limit).filter(|depth| match mistake {
        Some(MakesAtLeastOneMove) => *depth > 0,
        Some(MeetsOnlyAtEvenDepths) => depth % 2 == 0,
        _ => true,
    });
    let found = depths.find(|&depth| match mistake {
        Some(AnswersWithItsBound) => depth == bound,
        _ => search.reaches_goal(flagship, flagship, bound, depth),
    });
    found.map_or("too difficult".into(), |depth| depth.to_string())
}

fn passes_admiral(tests: &[(String, String)], mistake: Option<AdmiralMistake>) -> bool {
    tests.iter().all(|(input, answers)| {
        let numbers: Vec<i32> =
            input.split_whitespace().skip(1).map(|word| word.parse().unwrap()).collect();
        let mut cases = numbers.chunks(21).zip(answers.lines());
        cases.all(|(case, answer)| solve_admiral(case, mistake) == answer)
    })
}

#[test]
fn the_default_tests_catch_wrong_admiral_solvers() {
    use AdmiralMistake::*;
    let edge_cases = edge_case_tests("admiral --format hdu6171");
    for tests in default_folders("admiral", "hdu6171").into_iter().chain([edge_cases]) {
        assert!(passes_admiral(&tests, None));
        for mistake in [
            Limit(19),
            Limit(21),
            MakesAtLeastOneMove,
            MeetsOnlyAtEvenDepths,
            SwapsWithinARowToo,
            MovesOnlyAlongOneDiagonal,
            PrunesTooMuch,
            AnswersWithItsBound,
        ] {
            assert!(!passes_admiral(&tests, Some(mistake)), "{mistake:?}");
        }
    }
}
