//! How boards and positions are read and written.

use super::*;

#[test]
fn boards_are_read_in_any_spelling_and_errors_are_named() {
    let read = |text: &str| {
        text.parse::<Board>().map_or_else(|error| error.to_string(), |board| board.to_string())
    };
    assert_eq!(read(" d4, a3;a8\u{a0}h1 "), "D4A3A8H1");
    assert_eq!(read("30 X 26: k12 a1"), "30x26:K12A1");
    assert_eq!(read("99x26:z99a007b10"), "99x26:Z99A7B10");
    assert_eq!(read("99x26:A100"), "A100 is off the 99x26 board");
    assert_eq!(read("A1[1"), "expected a square such as D4, found \"[1\"");
    assert_eq!(read("8x8:A1A1"), "A1A1");
    assert_eq!(read("D4z9"), "Z9 is off the 8x8 board");
    assert_eq!(read("A0"), "A0 is off the 8x8 board");
    assert_eq!(read("A4294967297"), "A4294967297 is off the 8x8 board");
    assert_eq!(read("D4A"), "expected a square such as D4, found \"A\"");
    assert!(read("26x30:A1").starts_with("expected a size from 1x1 to 99x26"));
    assert!(read("3x3:").starts_with("no board"));
    assert_eq!(read(&"A1".repeat(4098)), "more than 4096 knights, which is the limit");
}

#[test]
fn a_mounted_king_is_joined_to_his_knight() {
    let read = |text: &str| match text.parse::<Position>() {
        Ok(position) => position.to_string(),
        Err(error) => error.to_string(),
    };
    assert_eq!(read("D2+D2C3"), "D2+D2C3");
    assert_eq!(read("30x26: k12 + k12, a1"), "30x26:K12+K12A1");
    assert_eq!(read("D2D2C3"), "D2D2C3");
    for text in ["D2+", "D2+C3", "D2+C3D2"] {
        assert!(read(text).ends_with("listed first: D2+D2"), "{text}");
    }
    assert_eq!(read("D2D2+D2"), "expected a square such as D4, found \"+D2\"");
    assert_eq!(read("D2++D2"), "expected a square such as D4, found \"+D2\"");
}

#[test]
fn a_position_is_built_from_its_parts() {
    let square = |row, column| Square::new(row, column).unwrap();
    let (size, a1, b2) = (Size::new(3, 4).unwrap(), square(0, 0), square(1, 1));
    let build = |knights: &[Square], is_mounted| Position::new(size, b2, knights, is_mounted);
    assert_eq!(build(&[a1, b2], false), "3x4:B2A1B2".parse());
    assert_eq!(build(&[a1, b2], true), "3x4:B2+B2A1".parse());
    assert_eq!(build(&[a1], true), Err(ParseError::NoMount(b2)));
    assert_eq!(build(&[square(3, 0)], false), Err(ParseError::OffBoard("A4".into(), size)));
    assert_eq!(build(&[a1; 4097], false), Err(ParseError::TooManyKnights));
    assert_eq!([Square::new(99, 0), Square::new(0, 26), Square::new(256, 0)], [None; 3]);
    assert_eq!([Size::new(0, 1), Size::new(100, 1), Size::new(1, 27)], [None; 3]);
}

#[test]
fn canonical_boards_ignore_symmetry_and_order() {
    let mut rng = fastrand::Rng::with_seed(5);
    let solver = Solver::new();
    for board in random_boards(5).into_iter().take(400) {
        let map = |size, image: &dyn Fn(Square) -> Square| Board {
            size,
            king: image(board.king),
            knights: board.knights.iter().map(|&k| image(k)).collect(),
        };
        let Size { rows, columns } = board.size;
        let mut twins = vec![map(board.size, &|s| Square { column: columns - 1 - s.column, ..s })];
        if let Some(turned) = Size::new(columns.into(), rows.into()) {
            twins.push(map(turned, &|s| Square { row: s.column, column: rows - 1 - s.row }));
        }
        for mut twin in twins {
            rng.shuffle(&mut twin.knights);
            assert_eq!(twin.canonical(), board.canonical());
        }
        assert_eq!(solver.solve(&board.canonical()), solver.solve(&board));
    }
}

#[test]
fn a_canonical_position_keeps_its_king_mounted() {
    let canonical = |text: &str| text.parse::<Position>().unwrap().canonical().to_string();
    assert_eq!(canonical("D2+D2C3A1"), "D2+D2A1C3");
    assert_eq!(canonical("E7+E7H8F6"), "D2+D2A1C3");
    assert_eq!(canonical("E7E7H8F6"), "D2A1D2C3");
}
