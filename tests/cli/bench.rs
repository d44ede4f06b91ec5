use crate::workdir::*;

#[test]
fn the_report_has_raw_samples_and_the_same_checksums_on_every_kernel() {
    let mut folder = Workdir::new();
    folder.set("MUSTER_CACHE_DIR", "cache");
    let table = folder
        .run("bench --rows 50 --threads 1,2 --json a.json --svg a.svg")
        .ok()
        .says("admiral-any is left out")
        .stdout;
    folder.set("MUSTER_KERNEL", "portable").run("bench --rows 50 --threads 3 --json b.json").ok();
    let [first, second] = ["a.json", "b.json"].map(|name| folder.json(name));
    assert_eq!(second["machine"]["kernel"], "portable");
    for (index, name) in
        ["camelot-few", "camelot-mixed", "camelot-large", "admiral-near"].into_iter().enumerate()
    {
        let workload = &first["workloads"][index];
        assert_eq!(
            (&workload["name"], &workload["checksum"]),
            (&name.into(), &second["workloads"][index]["checksum"])
        );
        assert!(
            workload["sweep"][1]["end_to_end"]["samples"].as_array().unwrap().len() >= 3
                && workload["reference_rows"].as_u64() > Some(0)
        );
        assert!(
            table.contains(workload["checksum"].as_str().unwrap())
                && folder.read("a.svg").contains(name)
        );
    }
}

#[cfg(unix)]
#[test]
fn versus_tells_right_from_wrong_crashed_and_hung() {
    for (workload, command, code, finding) in [
        ("camelot-few", "muster judge poj1178", 0, "agrees on 30 boards"),
        ("camelot-large", "muster judge usaco", 0, "agrees on 30 boards"),
        ("admiral-near", "muster judge hdu6171", 0, "agrees on 30 boards"),
        ("camelot-few", "muster judge poj1178 | sed 23s/^/9/", 1, "disagrees on board 23"),
        ("camelot-few", "muster judge poj1178 | head -n 2", 1, "printed nothing for it"),
        ("camelot-few", "head -n 1 | muster judge poj1178", 0, "started once for each"),
        ("camelot-few", "echo oops >&2; exit 3", 1, "crashed on 10 board(s) (exit status: 3) oops"),
        ("camelot-few", "sleep 999", 1, "hangs"),
    ] {
        let run = Workdir::new()
            .shell(&format!(
                "muster bench --rows 30 --threads 1 --workload {workload} --versus '{command}'"
            ))
            .exits(code);
        assert!(run.stdout.contains(finding), "{}", run.stdout);
    }
}
