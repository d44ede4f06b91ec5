use serde_json::Value;

use crate::workdir::*;

const FORMAT_1: &str = include_str!("../stored/bench-1.json");
const FORMAT_2: &str = include_str!("../stored/bench-2.json");
const FORMAT_3: &str = include_str!("../stored/bench-3.json");
#[cfg(unix)]
const WORKLOADS: [&str; 5] =
    ["camelot-few", "camelot-mixed", "camelot-large", "admiral-near", "camelot-sizes"];

/// An empty cache leaves out `admiral-any`, which would take too long.
fn without_tables() -> Workdir {
    let mut folder = Workdir::new();
    folder.set("MUSTER_CACHE_DIR", "cache");
    folder
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

/// Fails unless `new` has every key of `old`, at every depth, with a value of the same type.
#[cfg(unix)]
#[track_caller]
fn assert_keeps_keys(new: &Value, old: &Value, path: &str) {
    match old {
        Value::Object(fields) => fields
            .iter()
            .for_each(|(key, old)| assert_keeps_keys(&new[key], old, &format!("{path}.{key}"))),
        Value::Array(items) => {
            assert!(new.is_array(), "{path}");
            items.iter().take(1).for_each(|old| assert_keeps_keys(&new[0], old, path));
        }
        // It is null where the system does not tell, or the process ended before it was asked.
        _ if path.ends_with("peak_memory_bytes") => {}
        _ => assert_eq!(std::mem::discriminant(new), std::mem::discriminant(old), "{path}"),
    }
}

#[cfg(unix)]
#[test]
fn the_report_fits_a_terminal_and_its_figures_follow_from_one_another() {
    let folder = without_tables();
    let run = folder.run("bench --rows 50 --threads 1,2 --json a.json --svg a.svg --markdown a.md");
    let text = run.ok().says("admiral-any is left out").says("too short to time well").stdout;
    assert!(text.lines().all(|line| line.chars().count() <= 80), "{text}");
    assert!(text.lines().last().unwrap().contains("all-threads score: "), "{text}");

    let report = folder.json("a.json");
    let mut stored: Value = serde_json::from_str(FORMAT_2).unwrap();
    let figures = "/workloads/0/sweep/0/figures";
    for (parent, key) in [
        ("", "warnings"),
        ("/machine", "allowed_cores"),
        (figures, "boards_per_second"),
        (figures, "speed_up"),
        (figures, "speed_up_error"),
        (figures, "efficiency"),
    ] {
        stored.pointer_mut(parent).unwrap().as_object_mut().unwrap().remove(key).unwrap();
        assert_eq!(report.pointer(parent).unwrap().get(key), None, "format 3 has no {key}");
    }
    assert_keeps_keys(&report, &stored, "");
    assert!(report["notes"].to_string().contains("too short to time well"));
    assert!((0.001..=1.0).contains(&number(&report["cpu_share"])));
    assert!(report["date"].as_str().unwrap().ends_with('Z'));
    for key in ["cores", "logical_cores", "memory_bytes"] {
        assert!(number(&report["machine"][key]) >= 1.0, "{key}");
    }
    for (workload, name) in report["workloads"].as_array().unwrap().iter().zip(WORKLOADS) {
        assert_eq!(workload["name"], name);
        assert!(number(&workload["reference_rows"]) > 0.0);
        let checksum = workload["checksum"].as_str().unwrap();
        assert!(text.contains(checksum) && folder.read("a.md").contains(checksum));

        let section = text.split(checksum).nth(1).unwrap();
        let row: Vec<_> = section.lines().nth(4).unwrap().split_whitespace().collect();
        for (index, mode) in ["in_memory", "into_parts", "into_one_file"].into_iter().enumerate() {
            let [one, two] = [0, 1].map(|point| &workload["sweep"][point]["figures"][mode]);
            let speed_up = number(&two["boards_per_second"]) / number(&one["boards_per_second"]);
            assert_eq!(row[3 + 3 * index], format!("{speed_up:.2}"), "{name} {mode}");
            assert!(folder.read("a.svg").contains(&format!("/s, {speed_up:.2}×")));
        }
    }

    // The score's boards are fixed for its version, whatever the options and the kernel.
    let mut folder = folder;
    let slowest = muster::internals::kernels()[0];
    folder.set("MUSTER_KERNEL", slowest);
    let run = folder.run("bench --rows 50 --threads 300 --workload camelot-sizes --json -").ok();
    let other: Value = serde_json::from_str(&run.says("more threads than cores").stdout).unwrap();
    assert_eq!(other["machine"]["kernel"], slowest);
    assert_eq!(other["workloads"][0]["checksum"], report["workloads"][4]["checksum"]);
    for score in [&report["score"], &other["score"]] {
        assert!(number(&score["single_thread"]) > 0.0 && number(&score["all_threads"]) > 0.0);
        let parts = score["workloads"].as_array().unwrap().iter();
        let checksums: Vec<_> = parts.map(|part| part["checksum"].as_str().unwrap()).collect();
        assert_eq!((&score["version"], &checksums[..]), (&1.into(), &SCORE_CHECKSUMS[..]));
    }
}

#[test]
fn the_score_alone_is_two_lines_from_the_same_boards() {
    let folder = without_tables();
    let run = folder.run("bench --score --threads 1 --json a.json").ok();
    let score = &folder.json("a.json")["score"];
    let [single, all] = ["single_thread", "all_threads"].map(|key| number(&score[key]));
    run.prints(&format!("single-thread score: {single:.0}\nall-threads score: {all:.0}\n"));
    assert_eq!(score["workloads"][4]["checksum"], SCORE_CHECKSUMS[4]);

    let text =
        folder.write("old.json", FORMAT_2).run("bench --compare old.json a.json").ok().stdout;
    assert!(text.contains("Score, version 1") && text.contains("In A, "), "{text}");
    folder.run("bench --score --rows 5").fails("cannot be used with");
}

const SCORE_CHECKSUMS: [&str; 5] = [
    "43689f505702e239",
    "0a88836251b51f6b",
    "966b24e1dfd262f5",
    "7c2e8cc25ca5164a",
    "a53819732694e688",
];

#[test]
fn reports_of_every_format_are_compared_unless_their_work_differs() {
    let folder = without_tables();
    folder.write("old.json", FORMAT_1);
    folder.run("bench --rows 2000 --threads 1 --workload camelot-few --json new.json").ok();
    let text = folder.run("bench --compare old.json new.json --markdown both.md").ok().stdout;
    for expected in
        ["into one file        1  63.3k", "2 and 1", "Only A has camelot-mixed", "format 1"]
    {
        assert!(text.contains(expected), "no {expected:?} in {text}");
    }
    assert!(folder.read("both.md").contains("| into one file | 1 | 63.3k |"));
    folder.write("format-2.json", FORMAT_2);
    let text = folder.run("bench --compare format-2.json new.json").ok().stdout;
    assert!(
        text.contains("into parts        1  1.43M") && text.contains("Score, version 1"),
        "{text}"
    );
    let text = folder.write("3.json", FORMAT_3).run("bench --compare 3.json new.json").ok().stdout;
    assert!(text.contains("in memory        1  8.98M"), "{text}");
    let text = folder.run("bench --compare new.json new.json").ok().stdout;
    assert_eq!(
        text.lines().filter(|line| line.contains(" 1.00 ±") && line.ends_with("tied")).count(),
        4
    );

    let report = folder.read("new.json");
    for (old, new, message) in [
        ("e189059d276d5282", "0000000000000000", "camelot-few is different work"),
        ("camelot-few", "mine.csv", "no workload in common"),
        (SCORE_CHECKSUMS[0], "0", "the scores are of different work"),
        ("\"format_version\": 3", "\"format_version\": 4", "has format 4"),
        ("\"sweep\"", "\"other\"", "other.json is not a report"),
    ] {
        folder.write("other.json", report.replace(old, new));
        folder.run("bench --compare new.json other.json").fails(message).prints("");
    }
    folder.run("bench --compare new.json old.json --markdown old.json").fails("one of the inputs");
}

#[test]
fn the_users_own_file_is_timed_in_its_own_format() {
    let folder = without_tables();
    let rows = "{\"a\":\"A1B2\",\"b\":\"D4A3A8H1H8\"}\n{\"a\":\"A1B2\",\"b\":\"Z9\"}\n".repeat(5);
    folder.write("mine.jsonl", rows).write("empty.csv", "id,board\n");
    folder.run("bench --input mine.jsonl").fails("--column");
    folder.run("bench --input empty.csv").fails("no valid boards");
    folder.run("bench --input .").fails("one regular file");
    folder.run("bench --input mine.jsonl --json mine.jsonl").fails("is the input");
    folder.run("bench --column b").fails("--input");

    folder
        .run("bench --input mine.jsonl --column b --threads 1 --json a.json")
        .ok()
        .says("5 invalid");
    folder.run("solve mine.jsonl --column b -o result.jsonl").exits(1);
    let workload = &folder.json("a.json")["workloads"][0];
    let checksum =
        format!("{:016x}", twox_hash::XxHash3_64::oneshot(&folder.bytes("result.jsonl")));
    assert_eq!(
        (&workload["name"], &workload["checksum"]),
        (&"mine.jsonl".into(), &checksum.into())
    );
    assert_eq!([&workload["rows"], &workload["solving_alone_rows"]].map(number), [10.0, 5.0]);
    folder.run("bench --compare a.json a.json --markdown both.md").ok();
    assert!(folder.read("both.md").contains("mine.jsonl"));
}

#[cfg(unix)]
#[test]
fn versus_tells_right_from_wrong_crashed_and_hung() {
    // These read one board, and the second prints nothing if it has no knights.
    let one_board = "head -n 1 | muster judge poj1178";
    let needs_knights = "grep ... | muster judge poj1178";
    let crashes_on_two = "read a; ! read b && echo $a | muster judge poj1178";
    for (workload, command, code, finding) in [
        ("camelot-few", "muster judge poj1178", 0, "agrees on 30 boards"),
        // With a process for each board, a busy machine stops after the first ten.
        ("camelot-large", "muster judge usaco", 0, " agrees on "),
        ("admiral-near", "muster judge hdu6171", 0, "agrees on 30 boards"),
        ("camelot-few", one_board, 0, "started once for each"),
        ("camelot-few", crashes_on_two, 0, "started once for each"),
        ("camelot-few", needs_knights, 1, "the edge case is A1: no knights"),
        ("camelot-few", "muster judge poj1178 | sed 3s/^/9/", 1, "disagrees on board 3"),
        ("camelot-few", "muster judge poj1178 | sed 23s/^/9/", 1, "disagrees on board 23"),
        ("camelot-few", "muster judge poj1178 | head -n 2", 1, "printed nothing for it"),
        ("camelot-few", "muster judge poj1178; echo bye", 1, "\"bye\" after the last answer"),
        ("camelot-few", "echo oops >&2; exit 3", 1, "crashed on 10 board(s) (exit status: 3) oops"),
        ("camelot-few", "yes", 1, "hangs"),
    ] {
        let flags = format!("--rows 30 --threads 1 --workload {workload} --versus '{command}'");
        let run = Workdir::new().shell(&format!("muster bench {flags}")).exits(code);
        assert!(run.stdout.contains(finding), "{}", run.stdout);
    }
}
