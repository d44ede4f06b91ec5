use super::measurement::{CpuUse, Estimate, Measurement, Mode, SweepPoint, Timings};
use super::report::{BenchReport, Score, ScoredWorkload};

/// A million rows, whose three modes take these median times on each number of threads.
pub fn measurement(name: &str, spread: f64, sweep: &[(usize, [f64; 3])]) -> Measurement {
    let timings = |median: f64| Timings {
        seconds: [1.0 - spread, 1.0, 1.0 + spread].map(|factor| factor * median).into(),
        repeats: 1,
    };
    let point = |&(threads, [in_memory, parts, one_file]): &(usize, [f64; 3])| SweepPoint {
        threads,
        in_memory: timings(in_memory),
        into_parts: timings(parts),
        into_one_file: timings(one_file),
        output_discarded: timings(in_memory),
    };
    Measurement {
        name: name.into(),
        puzzle: "camelot".into(),
        rows: 1_000_000,
        in_memory_rows: 1_000_000,
        floor: Timings { seconds: vec![0.9, 0.25, 0.9], repeats: 1 },
        sweep: sweep.iter().map(point).collect(),
        ..Measurement::default()
    }
}

#[test]
fn each_mode_has_its_own_speed_up_and_limit() {
    let timed = measurement("few", 0.0, &[(2, [1.0, 3.0, 3.0]), (16, [0.125, 0.5, 1.0])]);
    let speed_up = |mode| timed.speed_up(&timed.sweep[1], mode).map(|ratio| ratio.value.round());
    assert_eq!(Mode::ALL.map(speed_up), [8.0, 6.0, 3.0].map(Some));
    assert_eq!(
        Mode::ALL.map(|mode| timed.limit(mode)),
        ["CPU", "reading and writing", "the file's one writer"].map(Some)
    );
    assert_eq!(timed.times_floor(&timed.sweep[1]), Some(4.0));
    assert_eq!(timed.notes(), [""; 0]);
}

#[test]
fn notes_quote_the_table() {
    let note = |spread, seconds| {
        measurement("few", spread, &[(1, [1.0; 3]), (2, [0.5, seconds, 0.5])]).notes().concat()
    };
    assert!(note(0.2, 0.5).contains("noisy (±20% "));
    assert!(note(0.0, 0.4).contains("above the ideal (into parts on 2 threads)"));
    assert!(note(0.0, 0.01).contains("too short to time well (10.0 ms into parts on 2"));
}

#[test]
fn one_slow_round_changes_little() {
    let mut timings = Timings { repeats: 2, ..Timings::default() };
    assert_eq!(timings.rate(100), None);
    [8.0, 180.0, 10.0, 6.0, 8.0].into_iter().for_each(|seconds| timings.add_run(seconds));
    assert_eq!(timings.rate(100), Some(Estimate { value: 25.0, spread: 0.25 }));
    assert_eq!(timings.quickest(), Some(3.0));
}

#[test]
fn a_ratio_is_less_certain_than_either_side() {
    let ratio = Estimate { value: 6.0, spread: 0.03 }.over(Estimate { value: 3.0, spread: 0.04 });
    assert_eq!((ratio.value, ratio.plus_or_minus()), (2.0, "±5%".into()));
}

#[test]
fn the_score_is_the_geometric_mean_in_thousands() {
    let workload = |seconds: f64| ScoredWorkload {
        name: String::new(),
        rows: 1_000_000,
        checksum: String::new(),
        single_thread: Timings { seconds: vec![seconds], repeats: 1 },
        all_threads: Timings { seconds: vec![seconds / 4.0], repeats: 1 },
    };
    let score = Score::new(1, 4, vec![workload(1.0), workload(0.01)]);
    assert_eq!(score.estimates().map(|score| score.value.round()), [10_000.0, 40_000.0]);
}

#[test]
fn only_time_that_an_idle_machine_would_give_counts_as_lost() {
    let share = |cores, cpu_quota, threads, cpu_seconds| {
        let mut cpu_use = CpuUse::new(cores, cpu_quota);
        cpu_use.add_run(threads, 1.0, cpu_seconds);
        cpu_use.share().unwrap()
    };
    assert_eq!(share(4, None, 4, 2.0), 0.5);
    assert_eq!(share(4, None, 1, 1.0), 1.0);
    assert_eq!(share(4, None, 16, 4.0), 1.0);
    assert_eq!(share(1, Some(0.5), 1, 0.5), 1.0);
    assert_eq!(share(1, Some(0.5), 1, 0.25), 0.5);
    assert_eq!(share(2, Some(2.5), 8, 2.5), 1.0);
    assert_eq!(CpuUse::new(4, None).share(), None);
    let busy_note =
        |share| BenchReport { cpu_share: Some(share), ..Default::default() }.busy_note();
    assert!(busy_note(0.5).unwrap().contains("only 50%") && busy_note(0.97).is_none());
}
