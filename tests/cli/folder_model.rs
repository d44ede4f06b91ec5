//! Plays random runs, shards, edits, deletions and faults against one output folder, and holds the
//! folder to a model of what it may contain. Throughout, `--resume` must change nothing but the time.

use std::collections::{BTreeMap, HashMap};

use fastrand::Rng;

use crate::injection::Fault;
use crate::workdir::*;

const NAMES: [&str; 5] = ["a.csv", "b.csv", "day=1/a.csv", "day=1/x/a.csv", "day=2/c.csv"];
const BAD_FILE: &str = "\"";
const HEADER: &str = "id,board,completion\n";
/// A right reply, a wrong one and an invalid board.
const ROWS: [&str; 3] = ["A1B1,K:A1-B1", "A1B2,K:A1-A2", "A1Z9,K:A1-B1"];
/// Two folders of inputs, whose files have the same names.
const SOURCES: [&str; 2] = ["north", "south"];

#[derive(Clone, Debug)]
enum Owner {
    /// The user has made it, or has edited a result.
    User {
        was_result: bool,
    },
    Result {
        source: &'static str,
        input: String,
    },
    Part,
}

#[derive(Clone, Debug)]
struct Job {
    source: &'static str,
    /// The folder within the source that is named, with its slash, or nothing.
    partition: &'static str,
    operation: &'static str,
    parts: bool,
    shards: u64,
    overwrite: bool,
    strict: bool,
    report: bool,
}

impl Job {
    fn command(&self, shard: u64, root: &str, resume: bool) -> String {
        let Self { operation, source, partition, shards, .. } = self;
        let flags = [
            (self.parts, " --parts 2"),
            (self.overwrite, " --overwrite"),
            (self.strict, " --strict"),
            (self.report, " --report side/report.json"),
            (resume, " --resume"),
        ];
        let flags: String =
            flags.iter().filter(|(is_on, _)| *is_on).map(|(_, flag)| *flag).collect();
        let side_outputs = "--rejects side/bad.csv --summary side/summary.json";
        format!(
            "{operation} {source}/{partition} -o {root}/ --shard {shard}/{shards} {side_outputs}{flags}"
        )
    }
}

/// All that `--resume` must leave the same.
#[derive(Debug, PartialEq)]
struct Outcome {
    code: Option<i32>,
    results: BTreeMap<String, String>,
    side_outputs: BTreeMap<String, String>,
}

fn has_finished(run: &Run) -> bool {
    matches!(run.code, Some(0 | 1))
}

struct Model {
    folder: Workdir,
    rng: Rng,
    owners: BTreeMap<String, Owner>,
    /// Makes every input's text unlike any before it, at the same length.
    versions: u32,
    history: Vec<String>,
    last_job: Job,
    /// What an operation makes of a text on standard input.
    results: HashMap<(&'static str, String), String>,
    /// How often each exit code came from a run that was not refused.
    codes: [u32; 3],
}

impl Model {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn result_of(&mut self, input: &str, operation: &'static str) -> String {
        let known = self.results.entry((operation, input.into()));
        known.or_insert_with(|| pipe(operation, input).stdout).clone()
    }

    fn inputs(&self, job: &Job) -> BTreeMap<String, String> {
        let mut inputs = self.folder.contents(job.source);
        inputs.retain(|name, _| name.starts_with(job.partition));
        inputs
    }

    fn change_an_input(&mut self) {
        let (source, name) = (self.pick(&[SOURCES[0], SOURCES[0], SOURCES[1]]), self.pick(&NAMES));
        let files = self.folder.contents(source);
        let bad_file = files.iter().find(|(_, text)| *text == BAD_FILE).map(|(name, _)| &name[..]);
        let path = format!("{source}/{}", bad_file.unwrap_or(name));
        match self.rng.u8(..6) {
            0 if files.len() > 1 => _ = std::fs::remove_file(self.folder.path(&path)),
            1 => _ = self.folder.write(&path, BAD_FILE),
            _ => {
                self.versions += 1;
                let row = ROWS[self.pick(&[0, 0, 0, 0, 1, 2])];
                let more = format!("0,{}\n", ROWS[0]).repeat(self.rng.usize(1..3));
                self.folder.write(&path, format!("{HEADER}{:04},{row}\n{more}", self.versions));
            }
        }
        self.history.push(format!("change {path}"));
    }

    fn meddle_with_the_folder(&mut self) {
        let name =
            self.pick(&[&NAMES[..], &["part-00001.csv", "part-00002.csv", "notes.txt"]].concat());
        let path = format!("r/{name}");
        let text = self.folder.contents("r").remove(name);
        self.history.push(format!("meddle with {path}"));
        match text {
            Some(_) if self.rng.bool() => {
                std::fs::remove_file(self.folder.path(&path)).unwrap();
                self.owners.remove(name);
            }
            Some(text) => {
                self.folder.write(&path, text.replace("A1B", "a1b"));
                if text.contains("A1B") {
                    self.owners.insert(name.into(), Owner::User { was_result: true });
                }
            }
            None if self.rng.u8(..3) == 0 => {
                // Under a result's name, it cannot be told from an edit of a result that was there.
                self.folder.write(&path, "mine");
                self.owners.insert(name.into(), Owner::User { was_result: name != "notes.txt" });
            }
            None => {}
        }
    }

    fn play_a_job(&mut self) {
        let other_operation = self.pick(&["solve", "solve --solution", "verify"]);
        let operation =
            if self.rng.u8(..8) == 0 { other_operation } else { self.last_job.operation };
        let mut job = Job {
            source: self.pick(&[SOURCES[0], SOURCES[0], SOURCES[0], SOURCES[1]]),
            partition: self.pick(&["", "", "", "day=1/", "day=2/"]),
            operation,
            parts: self.rng.u8(..10) == 0,
            shards: self.pick(&[1, 1, 2, 3]),
            overwrite: self.rng.u8(..4) == 0,
            strict: self.rng.u8(..8) == 0,
            report: operation == "verify" && self.rng.bool(),
        };
        if job.parts || self.inputs(&job).is_empty() {
            job.partition = "";
        }
        let mut shards: Vec<_> = (1..=job.shards).collect();
        self.rng.shuffle(&mut shards);
        let skipped = usize::from(self.rng.u8(..5) == 0);
        let succeeded =
            shards[skipped..].iter().filter(|&&shard| self.play_a_shard(&job, shard)).count();
        if succeeded == shards.len() {
            assert!(self.folder.path("r/_SUCCESS").exists(), "{:#?}", self.history);
        }
        self.last_job = job;
    }

    /// Returns whether it succeeded in the end.
    fn play_a_shard(&mut self, job: &Job, shard: u64) -> bool {
        let resume = self.rng.u8(..4) > 0;
        let command = job.command(shard, "r", resume);
        let mut had_begun = false;
        if self.rng.u8(..3) == 0 {
            let fault =
                Fault { errno: self.pick(&[0, 0, libc::EIO]), ..Fault::kill(self.rng.u32(..60)) };
            self.history
                .push(format!("{command} with error {} after {}", fault.errno, fault.after));
            let before = self.folder.contents("r");
            let run = fault.run(&self.folder, &command);
            had_begun = self.has_changed_results(&before);
            self.check(job, &before, &run);
        }
        self.history.push(command);
        let before = self.folder.contents("r");
        let expected = self.outcome_on_a_copy(job, shard, !resume);
        let (outcome, run) = self.outcome(job, shard, "r", resume);
        assert_eq!(outcome, expected, "{} {:#?}", run.stderr, self.history);

        let inputs = self.inputs(job);
        let says = |causes: &[&str]| causes.iter().any(|cause| run.stderr.contains(cause));
        let has_bad_input = inputs.values().any(|text| text == BAD_FILE);
        let context = format!("{} {:#?}", run.stderr, self.history);
        if says(&[
            " holds ",
            "was changed after",
            "result of another input of",
            "did not write it",
            "left as it was",
        ]) {
            assert!(
                run.code == Some(2) && !had_begun && !self.has_changed_results(&before),
                "{context}"
            );
        } else if has_finished(&run) {
            self.codes[run.code.unwrap() as usize] += 1;
        } else if job.strict || job.parts || inputs.values().all(|text| text == BAD_FILE) {
            assert!(has_bad_input || says(&["--strict"]), "{context}");
            assert!(!self.has_changed_results(&before), "{context}");
        } else {
            self.codes[2] += 1;
            assert!(has_bad_input && !outcome.results.contains_key("_SUCCESS"), "{context}");
            let is_kept = |name: &String| name == "_SUCCESS" || outcome.results.contains_key(name);
            assert!(before.keys().all(is_kept), "{context}");
            for (name, input) in
                inputs.iter().filter(|(_, text)| job.shards == 1 && *text != BAD_FILE)
            {
                assert_eq!(
                    outcome.results[name],
                    self.result_of(input, job.operation),
                    "{context}"
                );
            }
        }
        self.check(job, &before, &run);
        has_finished(&run)
    }

    fn outcome(&self, job: &Job, shard: u64, root: &str, resume: bool) -> (Outcome, Run) {
        for name in self.folder.visible("side") {
            std::fs::remove_file(self.folder.path("side").join(name)).unwrap();
        }
        let run = self.folder.run(&job.command(shard, root, resume));
        let mut side_outputs = self.folder.contents("side");
        if let Some(summary) = side_outputs.get_mut("summary.json") {
            let is_count = |line: &&str| !line.contains("second") && !line.contains("up_to_date");
            *summary = summary.lines().filter(is_count).collect();
        }
        (Outcome { code: run.code, results: self.folder.contents(root), side_outputs }, run)
    }

    /// The side outputs' working files are not copied, and stay for the run that they belong to.
    fn outcome_on_a_copy(&self, job: &Job, shard: u64, resume: bool) -> Outcome {
        self.folder.copy("r", "copy");
        std::fs::rename(self.folder.path("side"), self.folder.path("kept")).unwrap();
        std::fs::create_dir(self.folder.path("side")).unwrap();
        let (outcome, _) = self.outcome(job, shard, "copy", resume);
        std::fs::remove_dir_all(self.folder.path("side")).unwrap();
        std::fs::rename(self.folder.path("kept"), self.folder.path("side")).unwrap();
        outcome
    }

    fn check_that_resuming_changes_nothing(&mut self) {
        let shard = self.rng.u64(1..=self.last_job.shards);
        let [resumed, afresh] =
            [true, false].map(|resume| self.outcome_on_a_copy(&self.last_job, shard, resume));
        assert_eq!(
            resumed, afresh,
            "shard {shard} of {:?} after {:#?}",
            self.last_job, self.history
        );
    }

    /// Even a run that is refused may take `_SUCCESS` away.
    fn has_changed_results(&self, before: &BTreeMap<String, String>) -> bool {
        let is_result = |(name, _): &(&String, &String)| *name != "_SUCCESS";
        self.folder.contents("r").iter().filter(is_result).ne(before.iter().filter(is_result))
    }

    fn check(&mut self, job: &Job, before: &BTreeMap<String, String>, run: &Run) {
        let (mut after, inputs) = (self.folder.contents("r"), self.inputs(job));
        let context = format!("{:#?}\n{before:#?}\n{after:#?}\n{}", self.history, run.stderr);
        let has_success = after.remove("_SUCCESS").is_some();

        for (name, owner) in
            self.owners.iter().filter(|(name, _)| before.get(*name) != after.get(*name))
        {
            let may_go = match owner {
                Owner::User { was_result } => *was_result && job.overwrite,
                Owner::Part => job.parts || job.overwrite,
                Owner::Result { source, input } => {
                    let is_same_input =
                        inputs.get(name).is_some_and(|now| *source == job.source || now == input);
                    job.overwrite || (is_same_input && !job.parts)
                }
            };
            assert!(may_go, "{name} of {owner:?} was lost: {context}");
        }
        self.owners.retain(|name, _| after.contains_key(name));
        for (name, text) in after.iter().filter(|(name, text)| before.get(*name) != Some(text)) {
            let owner = if job.parts {
                Owner::Part
            } else {
                assert_eq!(*text, self.result_of(&inputs[name], job.operation), "{context}");
                Owner::Result { source: job.source, input: inputs[name].clone() }
            };
            self.owners.insert(name.clone(), owner);
        }

        let own = || self.owners.iter().filter(|(_, owner)| !matches!(owner, Owner::User { .. }));
        let generation = |(name, owner): (&String, &Owner)| {
            (
                matches!(owner, Owner::Part),
                ["solution", "verdict"].map(|column| after[name].contains(column)),
            )
        };
        assert!(
            own().all(|file| Some(generation(file)) == own().next().map(generation)),
            "{context}"
        );

        // A run that was refused, or killed before it began, leaves the last run's mark as it was.
        let has_begun = has_finished(run) || self.folder.contents("r") != *before;
        if has_success && has_begun {
            let rows = |text: &str| text.lines().skip(1).map(String::from).collect::<Vec<_>>();
            if job.parts {
                let parts = after.iter().filter(|(name, _)| name.starts_with("part-"));
                let found: Vec<_> = parts.flat_map(|(_, text)| rows(text)).collect();
                let table = self.folder.run(&format!("{} {}", job.operation, job.source));
                assert_eq!(found, rows(&table.stdout), "{context}");
            } else {
                for (name, input) in &inputs {
                    assert_eq!(
                        after.get(name),
                        Some(&self.result_of(input, job.operation)),
                        "{context}"
                    );
                }
            }
        }
    }
}

#[test]
fn nothing_is_lost_the_mark_of_success_never_lies_and_resuming_changes_nothing() {
    let mut codes = [0; 3];
    for seed in 0..8 {
        let mut folder = Workdir::new();
        folder.set("MUSTER_TEST_CHECKPOINT_MS", 0).shell("mkdir r side").ok();
        for source in SOURCES {
            folder.write(&format!("{source}/a.csv"), format!("{HEADER}{source},{}\n", ROWS[0]));
        }
        let last_job = Job {
            source: SOURCES[0],
            partition: "",
            operation: if seed % 2 == 0 { "solve" } else { "verify" },
            parts: false,
            shards: 1,
            overwrite: false,
            strict: false,
            report: false,
        };
        let mut model = Model {
            folder,
            rng: Rng::with_seed(seed),
            owners: BTreeMap::new(),
            versions: 0,
            history: vec![format!("seed {seed}")],
            last_job,
            results: HashMap::new(),
            codes,
        };
        for _ in 0..50 {
            match model.rng.u8(..10) {
                0..4 => model.change_an_input(),
                4 => model.meddle_with_the_folder(),
                _ => model.play_a_job(),
            }
            model.check_that_resuming_changes_nothing();
        }
        codes = model.codes;
    }
    assert!(codes.iter().all(|&count| count >= 5), "the exit codes came {codes:?} times");
}
