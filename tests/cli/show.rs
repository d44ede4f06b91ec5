use crate::workdir::*;

#[test]
fn a_board_is_drawn_after_every_move() {
    run("show 2x3: a1 c1 a2").ok().prints(
        "\
2x3: a1 c1 a2: 2 moves
K:A1-A2 KN:A2-C1

start          1. K:A1-A2     2. KN:A2-C1
 2  N  .  .     2 KN  .  .     2  o  .  .
 1  K  .  N     1  o  .  N     1  .  . K2
    A  B  C        A  B  C        A  B  C
",
    );
    assert!(
        run(&format!("show {NEAR}"))
            .ok()
            .stdout
            .contains("   2 1 2          2 0 2          2 2 2          2 2 2\n")
    );
    assert!(run("show 3x3:A1B2C3").ok().stdout.starts_with("3x3:A1B2C3: unsolvable\n"));
    run("show D4Z9").fails("Z9 is off the 8x8 board");
    run("show 1/10/212/3333/44444/555555").fails("three 1s");
}

#[test]
fn colour_is_used_only_where_it_is_wanted() {
    assert!(!run("show A1B1C3").ok().stdout.contains('\x1b'));
    assert!(
        Workdir::new().set("CLICOLOR_FORCE", 1).run("show A1B1C3").ok().stdout.contains('\x1b')
    );
}

#[test]
fn pictures_have_every_step() {
    let folder = Workdir::new();
    folder.run(&format!("show {NEAR} --svg a.svg")).ok();
    assert_eq!(folder.read("a.svg").matches("<circle").count(), 4 * 21);
    folder.run("show D4A3A8H1H8 --svg c.svg").ok();
    // Two strokes to an arrow, and three arrows in the key.
    assert_eq!(folder.read("c.svg").matches("<polyline").count(), 2 * (10 + 3));
}

#[test]
fn a_mounted_king_rides_from_the_first_move() {
    assert!(run("show D2+D2B1").ok().stdout.starts_with("D2+D2B1: 1 move\nKN:D2-B1\n"));
    run("show D2+B1D2").fails("listed first: D2+D2");
}
