//! The Towers of Hanoi as a custom puzzle: by a table, by a formula, and with planted mistakes.

use std::collections::HashSet;
use std::fmt;
use std::str::FromStr;

use crate::{
    Context, ContextOptions, DistanceTable, ErrorKind, GenerateOptions, Puzzle, PuzzleName, Random,
    Result, SolveOptions, Table, Value,
};

const DISKS: usize = 6;

/// The peg of each disk, from the smallest: `A,A,B,C,C,C`.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Towers(Vec<char>);

impl fmt::Display for Towers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.0.iter().map(char::to_string)).join(","))
    }
}

impl FromStr for Towers {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let peg = |peg: &str| peg.parse().ok().filter(|peg| ('A'..='C').contains(peg));
        let pegs: Vec<_> = text.split(',').map(peg).collect::<Option<_>>().ok_or("not a peg")?;
        if pegs.len() == DISKS { Ok(Self(pegs)) } else { Err("not six disks") }
    }
}

/// From one peg to another: `A>C`.
#[derive(Clone, PartialEq)]
struct Shift(char, char);

impl fmt::Display for Shift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}>{}", self.0, self.1)
    }
}

impl FromStr for Shift {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        match *text.as_bytes() {
            [from @ b'A'..=b'C', b'>', to @ b'A'..=b'C'] => Ok(Self(from.into(), to.into())),
            _ => Err(()),
        }
    }
}

fn shifts(towers: &Towers) -> Vec<(Shift, Towers)> {
    let top = |peg| towers.0.iter().position(|&other| other == peg);
    let mut moves = Vec::new();
    for (from, to) in ('A'..='C').flat_map(|from| ('A'..='C').map(move |to| (from, to))) {
        if let Some(disk) = top(from)
            && top(to).is_none_or(|below| below > disk)
        {
            let mut next = towers.clone();
            next.0[disk] = to;
            moves.push((Shift(from, to), next));
        }
    }
    moves
}

/// The largest misplaced disk moves once, after the smaller ones have gathered on the third peg.
fn formula(towers: &Towers) -> u32 {
    let (mut target, mut moves) = ('C', 0);
    for (disk, &peg) in towers.0.iter().enumerate().rev() {
        if peg != target {
            moves += 1 << disk;
            target = ('A'..='C').find(|&third| third != peg && third != target).unwrap();
        }
    }
    moves
}

struct Hanoi {
    table: Option<DistanceTable<Towers>>,
    distance: fn(&Towers) -> Option<u32>,
    canonical: fn(&Towers) -> Towers,
}

const BY_FORMULA: Hanoi = Hanoi {
    table: None,
    distance: |towers| Some(formula(towers)),
    canonical: |towers| {
        let swap = |&peg: &char| {
            if peg == 'C' {
                peg
            } else if peg == 'A' {
                'B'
            } else {
                'A'
            }
        };
        towers.clone().min(Towers(towers.0.iter().map(swap).collect()))
    },
};

impl Puzzle for Hanoi {
    const NAME: &str = "hanoi";
    const RULES: &str = "Move all disks to peg C, and never put one on a smaller one.";
    const NOTATION: &str = "A move names two pegs with > between them.";
    type Board = Towers;
    type Move = Shift;

    fn moves(&self, towers: &Towers) -> Vec<(Shift, Towers)> {
        shifts(towers)
    }

    fn distance(&self, towers: &Towers) -> Option<u32> {
        (self.distance)(towers)
    }

    fn random_board(&self, random: &mut Random) -> Towers {
        Towers((0..DISKS).map(|_| ['A', 'B', 'C'][random.below(3)]).collect())
    }

    fn table(&self) -> Option<&DistanceTable<Towers>> {
        self.table.as_ref()
    }

    fn canonical(&self, towers: &Towers) -> Towers {
        (self.canonical)(towers)
    }
}

fn on_threads(threads: usize) -> Context {
    Context::with_options(&ContextOptions { threads: Some(threads), ..Default::default() }).unwrap()
}

fn table(context: &Context) -> DistanceTable<Towers> {
    context.distance_table([Towers(vec!['C'; DISKS])], shifts).unwrap()
}

/// Hanoi without a table, and with one.
fn contexts(threads: usize) -> [Context; 2] {
    let context = on_threads(threads);
    let with_table = Hanoi { table: Some(table(&context)), ..BY_FORMULA };
    [BY_FORMULA, with_table].map(|hanoi| context.with_puzzle(hanoi).unwrap())
}

fn cells(table: &Table, column: &str) -> Vec<String> {
    let cell = |row| match table.get(row, column) {
        Some(Value::Text(text)) => text.into(),
        Some(Value::Integer(number)) => number.to_string(),
        _ => String::new(),
    };
    (0..table.rows()).map(cell).collect()
}

fn corpus(rows: u64) -> GenerateOptions {
    GenerateOptions { seed: Some(1), ..GenerateOptions::new(PuzzleName::Custom("hanoi"), rows) }
}

#[test]
fn the_table_agrees_with_the_formula_on_every_board() {
    let table = table(&on_threads(2));
    assert_eq!((table.counts().iter().sum::<usize>(), table.greatest_distance()), (729, 63));
    for board in table.within(crate::puzzles::CountRange::ANY) {
        assert_eq!(table.distance(board), Some(formula(board)));
    }
}

#[test]
fn boards_are_solved_traced_graded_and_shown() {
    let [context, _] = contexts(2);
    let boards = ["A,A,C,C,C,C", "A,A,A,A,A,A", "C,C,C,C,C,C", "A,D", ""];
    let options =
        SolveOptions { solution: true, best_moves: true, canonical: true, ..Default::default() };
    let solved = crate::solve(&context, &boards, &options).unwrap();
    assert_eq!(cells(&solved, "moves"), ["3", "63", "0", "", ""]);
    assert_eq!(cells(&solved, "status"), ["solved", "solved", "solved", "invalid", "invalid"]);
    assert_eq!(cells(&solved, "solution")[0], "A>B A>C B>C");
    assert_eq!(cells(&solved, "best_moves"), ["A>B", "A>B", "", "", ""]);

    let steps = crate::steps(&context, &&boards[..1], &Default::default()).unwrap();
    assert_eq!(
        cells(&steps, "position"),
        ["A,A,C,C,C,C", "B,A,C,C,C,C", "B,C,C,C,C,C", "C,C,C,C,C,C"]
    );

    let answers = ["A>B A>C B>C", "A>C C>B A>C B>C", "A>B A>B", "A>B", "up"];
    let graded = crate::verify(&context, &[boards[0]; 5], &answers, &Default::default()).unwrap();
    assert_eq!(
        cells(&graded, "verdict"),
        ["correct", "longer", "illegal", "unfinished", "unreadable"]
    );

    let options = crate::ShowOptions { solution: true, ..Default::default() };
    let drawing = crate::show(&context, "B,C,C,C,C,C", &options).unwrap();
    let expected =
        "B,C,C,C,C,C: 1 move\nB>C\n\nstart          1. B>C\nB,C,C,C,C,C    C,C,C,C,C,C\n";
    assert_eq!(drawing.to_string(), expected);
    assert!(drawing.svg().contains(">1. B&gt;C</text>"));
}

#[test]
fn replies_are_graded_in_the_puzzle_s_own_notation() {
    let [context, _] = contexts(2);
    let replies = [
        "<answer>A>B A>C B>C</answer>",
        "The smallest disk goes first.\n\n**Final answer:** `A>B`, `A>C`, `B>C`.",
        "Answer:\n1. A>B\n2. A>C\n3. B>C",
    ];
    let options = crate::VerifyOptions { extract: true, ..Default::default() };
    let graded = crate::verify(&context, &["A,A,C,C,C,C"; 3], &replies, &options).unwrap();
    assert_eq!(cells(&graded, "verdict"), ["correct"; 3]);
}

#[test]
fn boards_are_drawn_by_optimum_alike_on_any_threads() {
    let options = GenerateOptions { moves: Some(0..=63), balanced: true, ..corpus(640) };
    for (one, three) in contexts(1).iter().zip(contexts(3)) {
        let table = crate::generate(one, &options).unwrap();
        assert_eq!(
            cells(&table, "moves"),
            Vec::from_iter((0..640).map(|row| (row % 64).to_string()))
        );
        assert_eq!(
            cells(&table, "board"),
            cells(&crate::generate(&three, &options).unwrap(), "board")
        );
    }
}

#[test]
fn unique_boards_run_out_with_the_symmetry_classes() {
    // Only the goal is its own twin.
    const CLASSES: usize = 729 / 2 + 1;
    let unique = |rows| GenerateOptions { unique: true, canonical: true, ..corpus(rows as u64) };
    for context in contexts(2) {
        let table = crate::generate(&context, &unique(CLASSES)).unwrap();
        assert_eq!(HashSet::<String>::from_iter(cells(&table, "canonical")).len(), CLASSES);
        assert!(crate::generate(&context, &unique(CLASSES + 1)).is_err());
    }
}

#[test]
fn a_table_draws_uniformly() {
    let [_, context] = contexts(2);
    let mut counts = std::collections::HashMap::<_, f64>::new();
    for board in cells(&crate::generate(&context, &corpus(729 * 20)).unwrap(), "board") {
        *counts.entry(board).or_default() += 1.0;
    }
    // With 728 degrees of freedom, the standard deviation is 38.
    let chi_squared: f64 = counts.values().map(|count| (count - 20.0).powi(2) / 20.0).sum();
    assert!(counts.len() == 729 && (580.0..880.0).contains(&chi_squared), "{chi_squared}");
}

#[test]
fn no_prompt_shows_a_solution_of_its_own_board() {
    let [context, _] = contexts(2);
    let style = Some(crate::PromptStyle::Tagged);
    let options = GenerateOptions { moves: Some(1..=3), prompt_style: style, ..corpus(200) };
    let table = crate::generate(&context, &options).unwrap();
    let example = |prompt: &String| {
        let (_, rest) = prompt.split_once("solution of the example is ").unwrap();
        rest.split_once('.').unwrap().0.to_string()
    };
    let examples = Vec::from_iter(cells(&table, "prompt").iter().map(example));
    let graded = crate::verify(&context, &cells(&table, "board"), &examples, &Default::default());
    for verdict in cells(&graded.unwrap(), "verdict") {
        assert!(["illegal", "unfinished"].contains(&&verdict[..]), "{verdict}");
    }
}

#[test]
fn requests_that_cannot_be_met_are_refused() {
    let [by_formula, by_table] = contexts(2);
    let refusal = |context, options| crate::generate(context, &options).unwrap_err().to_string();
    let too_deep = || GenerateOptions { moves: Some(64..=70), ..corpus(1) };
    assert!(refusal(&by_table, too_deep()).contains("no board needs more than 63 moves"));
    assert!(refusal(&by_formula, too_deep()).contains("gave up"));
    let near = GenerateOptions { unsolvable: Some(1.0), ..corpus(1) };
    assert!(refusal(&by_table, near.clone()).contains("unsolvable_kind=random"));
    let random = GenerateOptions { unsolvable_kind: crate::UnsolvableKind::Random, ..near };
    assert!(refusal(&by_table, random).contains("random boards of hanoi is unsolvable"));

    assert!(refusal(&by_table, GenerateOptions::default()).contains("hanoi, not camelot"));
    assert!(refusal(&Context::new(), corpus(1)).contains("no puzzle hanoi"));
    let mut options = SolveOptions::default();
    options.boards.puzzle = crate::PuzzleChoice::Only(PuzzleName::Admiral);
    assert!(crate::solve(&by_table, &["A,A,A,A,A,A"], &options).is_err());
    assert!(crate::encode(&by_table, &["A,A,A,A,A,A"], &Default::default()).is_err());
}

fn fault_of(puzzle: impl Puzzle) -> String {
    let error = Context::new().with_puzzle(puzzle).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Puzzle);
    error.to_string()
}

#[test]
fn a_wrong_distance_or_symmetry_is_found_before_the_work() {
    let check = |distance, rule: &str| {
        let fault = fault_of(Hanoi { distance, ..BY_FORMULA });
        assert!(fault.contains("on the board \"") && fault.contains(rule), "{fault}");
    };
    check(|towers| Some(formula(towers).min(40)), "some move must lower the distance by one");
    check(|towers| Some(2 * formula(towers)), "by more than one");
    check(|towers| Some(formula(towers)).filter(|&moves| moves < 60), "from an unsolvable board");
    check(|_| Some(u32::MAX), "the limit is 100000");
    assert!(fault_of(Hanoi { distance: |_| None, ..BY_FORMULA }).contains("no random board"));
    let canonical = |towers: &Towers| Towers(towers.0.iter().rev().copied().collect());
    assert!(fault_of(Hanoi { canonical, ..BY_FORMULA }).contains("canonical twin"));
    let other_goal = Context::new().distance_table([Towers(vec!['A'; DISKS])], shifts).ok();
    assert!(fault_of(Hanoi { table: other_goal, ..BY_FORMULA }).contains("the same distance"));
}

/// Counts down to 0. Each `FAULT` but 0 is a mistake in its notation or name.
struct Counter<const FAULT: u8>;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Number<const FAULT: u8>(u32);

impl<const FAULT: u8> fmt::Display for Number<FAULT> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match FAULT {
            1 => write!(f, "{}", self.0 + 1),
            2 => writeln!(f, "{}", self.0),
            3 => write!(f, "#{}", self.0),
            _ => write!(f, "{}", self.0),
        }
    }
}

impl<const FAULT: u8> FromStr for Number<FAULT> {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}

impl<const FAULT: u8> Puzzle for Counter<FAULT> {
    const NAME: &str = if FAULT == 6 { "admiral" } else { "counter" };
    const RULES: &str = "Count down to 0.";
    const NOTATION: &str = "There is one move.";
    type Board = Number<FAULT>;
    type Move = String;

    fn moves(&self, &Number(number): &Self::Board) -> Vec<(String, Self::Board)> {
        let names = match FAULT {
            4 => vec!["go down"],
            5 => vec!["down", "down"],
            _ => vec!["down"],
        };
        // Random boards are too small for the checks to meet this dead end.
        let next = if number == 5000 { number } else { number.saturating_sub(1) };
        names.into_iter().map(|name| (name.into(), Number(next))).collect()
    }

    fn distance(&self, number: &Self::Board) -> Option<u32> {
        Some(number.0)
    }

    fn random_board(&self, random: &mut Random) -> Self::Board {
        Number(random.below(100) as u32)
    }
}

#[test]
fn a_notation_that_would_not_read_back_is_refused() {
    assert!(fault_of(Counter::<1>).contains("reads as another"));
    assert!(fault_of(Counter::<2>).contains("must print as one line"));
    assert!(fault_of(Counter::<3>).contains("parsing it fails: invalid digit"));
    assert!(fault_of(Counter::<4>).contains("the move \"go down\" must print as one word"));
    assert!(fault_of(Counter::<5>).contains("only once"));
    assert!(fault_of(Counter::<6>).contains("cannot be named \"admiral\""));
}

#[test]
fn a_mistake_outside_the_sample_ends_the_run_that_meets_it() {
    let context = Context::new().with_puzzle(Counter::<0>).unwrap();
    let options = SolveOptions { solution: true, ..Default::default() };
    let error = crate::solve(&context, &["5001"], &options).unwrap_err().to_string();
    assert!(error.contains("on the board \"5000\": some move must lower"), "{error}");
}

#[test]
fn a_table_refuses_moves_that_cannot_be_undone_and_a_search_without_end() {
    let context = on_threads(2);
    let refusal = |moves: fn(&i64) -> Vec<(char, i64)>| {
        context.distance_table([0], moves).unwrap_err().to_string()
    };
    assert!(refusal(|&n| vec![('+', (n + 1) % 9)]).contains("\"0\": the move + cannot be undone"));
    assert!(refusal(|&n| Vec::from_iter((n > 0).then(|| ('-', n - 1)))).contains("has no moves"));
    assert!(refusal(|&n| vec![('+', n + 1), ('-', n - 1)]).contains("more than 100000 moves"));
    let within =
        |most| DistanceTable::build(&context.runtime, [Towers(vec!['C'; DISKS])], shifts, most);
    assert!(within(729).is_ok());
    assert_eq!(within(728).unwrap_err().kind(), ErrorKind::Resources);
    assert!(!crate::platform::memory::has_room_for(usize::MAX / 4));
    context.cancel();
    assert!(refusal(|&n| vec![('~', -n)]).contains("cancelled"));
}
