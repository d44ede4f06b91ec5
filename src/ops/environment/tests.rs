use super::*;
use crate::camelot::Size;
use crate::{ErrorKind, PuzzleName, SolveOptions, Value};

fn options(puzzle: PuzzleName, games: usize) -> EnvironmentOptions {
    let mut starts = GenerateOptions::new(puzzle, 0);
    if puzzle == PuzzleName::Camelot {
        (starts.knights, starts.size) = (Some(0..=4), Some("4..6x5..8".parse().unwrap()));
    }
    // Within this limit no table has to be built.
    EnvironmentOptions { games, max_moves: MoveLimit::Contest, ..EnvironmentOptions::new(starts) }
}

fn choose(mask: &[bool], random: &mut fastrand::Rng) -> Option<usize> {
    random.choice((0..mask.len()).filter(|&action| mask[action]).collect::<Vec<_>>())
}

#[test]
fn an_action_comes_nearer_exactly_if_it_is_among_the_best() {
    let (context, mut random) = (Context::new(), fastrand::Rng::with_seed(1));
    for puzzle in [PuzzleName::Camelot, PuzzleName::Admiral] {
        let options = EnvironmentOptions { reward: StepReward::Shaped, ..options(puzzle, 300) };
        let mut environment = Environment::new(&context, &options).unwrap();
        let count = environment.action_count();
        let mut before = environment.reset(&context, Some(1)).unwrap();
        let (mut ended, mut wins, mut illegal) = (vec![false; 300], 0, 0);
        for _ in 0..40 {
            let masks = before.best_actions.chunks(count).zip(before.action_mask.chunks(count));
            let actions = masks.map(|(best, legal)| match random.u8(..10) {
                0 => None,
                1 | 2 => choose(legal, &mut random),
                _ => choose(best, &mut random),
            });
            let actions: Vec<_> = actions.map(|action| action.unwrap_or(1)).collect();
            let boards_before: Vec<_> = environment.boards().collect();
            let step = environment.step(&context, &actions).unwrap();
            let boards: Vec<_> = environment.boards().collect();
            let solve = SolveOptions { max_moves: MoveLimit::Contest, ..SolveOptions::default() };
            let solved = crate::solve(&context, &boards, &solve).unwrap();
            for game in 0..300 {
                let (at, distance) =
                    (game * count + actions[game], step.observation.distances[game]);
                let expected = u64::try_from(distance).map_or(Value::Null, Value::Integer);
                assert_eq!(solved.get(game, "moves"), Some(expected));
                assert_eq!(step.terminated[game], distance == 0);
                if ended[game] {
                    assert!(step.rewards[game] == 0.0 && distance != 0);
                } else if !before.action_mask[at] {
                    assert_eq!((step.rewards[game], &boards[game]), (-1.0, &boards_before[game]));
                    illegal += 1;
                } else if before.distances[game] > 0 {
                    assert_ne!(boards[game], boards_before[game]);
                    assert_eq!(step.rewards[game] == 1.0, before.best_actions[at]);
                }
            }
            wins += step.terminated.iter().filter(|&&is_won| is_won).count();
            (before, ended) = (step.observation, step.terminated);
        }
        assert!(wins > 100 && illegal > 50, "{wins} wins and {illegal} illegal actions");
    }
}

#[test]
fn games_start_from_the_unsolved_rows_of_the_seeds_corpus() {
    let (context, options) = (Context::new(), options(PuzzleName::Camelot, 20));
    let corpus = GenerateOptions { rows: 100, seed: Some(5), ..options.starts.clone() };
    let corpus = crate::generate(&context, &corpus).unwrap();
    let unsolved = (0..100).filter(|&row| corpus.get(row, "moves") != Some(Value::Integer(0)));
    let expected: Vec<_> = unsolved.map(|row| corpus.get(row, "board").unwrap()).collect();
    assert!(expected.len() < 100);

    let mut environment = Environment::new(&context, &options).unwrap();
    for (seed, rows) in [(Some(5), 0..20), (None, 20..40), (Some(5), 0..20)] {
        environment.reset(&context, seed).unwrap();
        let boards: Vec<_> = environment.boards().collect();
        assert_eq!(Vec::from_iter(boards.iter().map(|board| Value::Text(board))), expected[rows]);
    }
}

#[test]
fn a_game_is_truncated_and_then_replaced() {
    let options = EnvironmentOptions { max_steps: Some(2), ..options(PuzzleName::Admiral, 1) };
    let context = Context::new();
    let mut environment = Environment::new(&context, &options).unwrap();
    environment.reset_to(&context, &["1/20/212/3333/44444/555555"]).unwrap();
    let mut truncated = || environment.step(&context, &[0]).unwrap().truncated[0];
    assert_eq!([truncated(), truncated(), truncated()], [false, true, false]);
}

#[test]
fn a_failed_call_changes_nothing_and_another_context_goes_on() {
    let (context, options) = (Context::new(), options(PuzzleName::Admiral, 1));
    let mut environment = Environment::new(&context, &options).unwrap();
    assert!(environment.step(&context, &[0]).is_err());
    environment.reset_to(&context, &["1/01/222/3333/44444/555555"]).unwrap();
    assert!(environment.step(&context, &[4]).is_err());
    assert!(environment.step(&context, &[0, 0]).is_err());
    for board in ["A1B2", "0/11/222/3333/44444/555555"] {
        assert_eq!(environment.reset_to(&context, &[board]).unwrap_err().kind(), ErrorKind::Input);
    }
    context.cancel();
    assert_eq!(environment.step(&context, &[2]).unwrap_err().kind(), ErrorKind::Cancelled);
    assert_eq!(environment.step(&Context::new(), &[1]).unwrap().rewards, [1.0]);
}

#[test]
fn options_that_give_only_solved_boards_are_refused() {
    let (context, mut options) = (Context::new(), options(PuzzleName::Camelot, 3));
    options.starts.knights = Some(0..=0);
    let error = Environment::new(&context, &options).unwrap().reset(&context, None).unwrap_err();
    assert!(error.to_string().contains("already solved"));
}

#[test]
fn a_restored_environment_goes_on_alike() {
    let options = EnvironmentOptions { max_steps: Some(3), ..options(PuzzleName::Camelot, 10) };
    let context = Context::new();
    let mut original = Environment::new(&context, &options).unwrap();
    original.reset(&context, None).unwrap();
    for action in 0..8 {
        let mut copy = Environment::new(&context, &options).unwrap();
        copy.restore(&context, &original.state()).unwrap();
        let step = |games: &mut Environment| games.step(&context, &[action; 10]).unwrap();
        assert_eq!(step(&mut copy), step(&mut original));
        assert_eq!(copy.state(), original.state());
    }
}

#[test]
fn given_boards_are_drawn_evenly() {
    let options = EnvironmentOptions::new(GenerateOptions::new(PuzzleName::Camelot, 0));
    let options = EnvironmentOptions { games: 3000, ..options };
    let (context, boards) = (Context::new(), ["3x4:A1B2", "3x3:A1A1", "4x3:A1C3", "3x3:A1B1"]);
    let mut environment = Environment::with_boards(&context, &options, &boards).unwrap();
    assert_eq!(environment.shape(), [4, 4, 4]);
    environment.reset(&context, Some(1)).unwrap();
    let counts = boards.map(|board| environment.boards().filter(|start| start == board).count());
    assert_eq!(counts.map(|count| (count + 100) / 200), [5, 0, 5, 5]);
}

/// Each action is tried by its name, under the rules that judge solutions.
#[test]
fn expansions_and_names_follow_the_rules() {
    let context = Context::new();
    for puzzle in [PuzzleName::Camelot, PuzzleName::Admiral] {
        let starts = GenerateOptions { rows: 25, seed: Some(1), ..options(puzzle, 1).starts };
        let texts = |table: crate::Table, name| -> Vec<String> {
            let text = |row| match table.get(row, name) {
                Some(Value::Text(text)) if !text.is_empty() => Some(text.to_owned()),
                _ => None,
            };
            (0..table.rows()).filter_map(text).collect()
        };
        let boards = texts(crate::generate(&context, &starts).unwrap(), "board");
        let boards =
            texts(crate::steps(&context, &boards, &Default::default()).unwrap(), "position");
        let encoded = crate::encode(&context, &boards, &Default::default()).unwrap();
        let all = crate::expand(&context, &encoded.shape, &encoded.cells).unwrap();
        let names = crate::action_names(puzzle, starts.size.as_ref()).unwrap();
        assert_eq!(all.shape[..2], [boards.len(), names.len()]);

        let encoding = puzzle.encoding_for_sizes(starts.size.as_ref()).unwrap();
        let width = encoded.cells.len() / boards.len();
        let rules = context.puzzles(&Default::default()).get(crate::PuzzleChoice::Only(puzzle));
        for (index, child) in all.children.chunks(width).enumerate() {
            let board = &boards[index / names.len()];
            let word = written_move(board, &names[index % names.len()]);
            let (rules, board) = (rules.for_board(board.as_bytes()), board.as_bytes());
            let played = rules.replay(board, word.as_bytes());
            let is_legal =
                matches!(played, Ok(_) | Err(crate::puzzles::SolutionError::Unfinished(_)));
            let (mut next, mut expected) = (Vec::new(), vec![0; width]);
            rules.advance(board, word.as_bytes(), is_legal.into(), &mut next);
            encoding.encode(&next, &mut expected).unwrap();
            assert_eq!(child, expected, "{word}");
            assert_eq!(all.legal[index], is_legal, "{word}");
            assert_eq!(all.solved[index], played.is_ok(), "{word}");
        }
        assert!(all.solved.iter().filter(|&&is_solved| is_solved).count() > 10);
    }
}

/// Spells out an action of the king, whose name is a point of the compass.
fn written_move(board: &str, name: &str) -> String {
    let Some((piece @ ("K" | "KN"), point)) = name.split_once(':') else { return name.into() };
    let king = board.parse::<crate::camelot::Position>().unwrap().king();
    let count = |letter| point.matches(letter).count() as i8;
    let to = king.offset((count('N') - count('S'), count('E') - count('W')));
    let is_square = Size::LARGEST.contains(to);
    if is_square { format!("{piece}:{king}-{to}") } else { name.into() }
}

#[test]
fn the_first_invalid_state_is_named_whichever_thread_meets_it() {
    let (context, goal) = (Context::new(), ["0/11/222/3333/44444/555555"]);
    let mut cells = crate::encode(&context, &goal, &Default::default()).unwrap().cells.repeat(9000);
    (cells[21 * 4000], cells[21 * 8000]) = (1, -1);
    let error = crate::expand(&context, &[9000, 21], &cells).unwrap_err().to_string();
    assert!(error.contains("index 4000") && error.contains("three 1s"), "{error}");
}
