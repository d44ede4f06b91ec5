//! A temporary folder to run `muster` in.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use sha2::{Digest, Sha256};

pub const MUSTER: &str = env!("CARGO_BIN_EXE_muster");
pub const NEAR: &str = "1/20/212/3333/44444/555555";

/// The tests share one cache, so that the small tables are built once. It is never the user's.
pub fn shared_cache() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache")
}

pub fn modified(path: impl AsRef<Path>) -> SystemTime {
    path.as_ref().metadata().unwrap().modified().unwrap()
}

pub struct Workdir {
    folder: tempfile::TempDir,
    environment: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub bytes: Vec<u8>,
    pub stdout: String,
    pub stderr: String,
}

impl Workdir {
    pub fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), environment: Vec::new() }
    }

    pub fn set(&mut self, name: &str, value: impl ToString) -> &mut Self {
        self.environment.push((name.into(), value.to_string()));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_slice(&self.bytes(name)).unwrap()
    }

    /// The names in a folder, hidden ones too, in order.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let mut names: Vec<_> = self
            .path(folder)
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// The names in a folder that `ls` shows.
    pub fn visible(&self, folder: &str) -> Vec<String> {
        self.list(folder).into_iter().filter(|name| !name.starts_with('.')).collect()
    }

    /// The text of each file at any depth of a folder, other than hidden ones.
    pub fn contents(&self, folder: &str) -> BTreeMap<String, String> {
        let root = self.path(folder);
        let is_visible =
            |entry: &walkdir::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
        let entries =
            walkdir::WalkDir::new(&root).min_depth(1).into_iter().filter_entry(is_visible);
        let files = entries.flatten().filter(|entry| entry.file_type().is_file());
        let read = |file: walkdir::DirEntry| {
            let name = file.path().strip_prefix(&root).unwrap().to_str().unwrap().into();
            (name, String::from_utf8_lossy(&std::fs::read(file.path()).unwrap()).into())
        };
        files.map(read).collect()
    }

    /// Replaces the folder `to` with a copy of `from` that has the same times of modification.
    #[cfg(target_os = "linux")]
    pub fn copy(&self, from: &str, to: &str) {
        let (from, to) = (self.path(from), self.path(to));
        if to.exists() {
            std::fs::remove_dir_all(&to).unwrap();
        }
        for entry in walkdir::WalkDir::new(&from).contents_first(true) {
            let entry = entry.unwrap();
            let copy = to.join(entry.path().strip_prefix(&from).unwrap());
            if entry.file_type().is_dir() {
                std::fs::create_dir_all(&copy).unwrap();
            } else {
                std::fs::create_dir_all(copy.parent().unwrap()).unwrap();
                std::fs::copy(entry.path(), &copy).unwrap();
            }
            std::fs::File::open(copy).unwrap().set_modified(modified(entry.path())).unwrap();
        }
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.folder)
            .env("MUSTER_CACHE_DIR", shared_cache())
            .env_remove("CLICOLOR_FORCE")
            .envs(self.environment.clone());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// `muster` with the words of `arguments`.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(MUSTER);
        command.args(arguments.split(' '));
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        self.pipe(arguments, "")
    }

    pub fn pipe(&self, arguments: &str, input: impl AsRef<[u8]>) -> Run {
        Run::of(&mut self.command(arguments), input.as_ref())
    }

    /// Runs a script in which `muster` is the program under test.
    #[cfg(unix)]
    pub fn shell(&self, script: &str) -> Run {
        let path = format!(
            "{}:{}",
            Path::new(MUSTER).parent().unwrap().display(),
            std::env::var("PATH").unwrap()
        );
        Run::of(self.program("sh").args(["-ec", script]).env("PATH", path), b"")
    }
}

/// Runs `muster` on standard input, where it needs no files.
pub fn pipe(arguments: &str, input: impl AsRef<[u8]>) -> Run {
    Workdir::new().pipe(arguments, input)
}

pub fn run(arguments: &str) -> Run {
    pipe(arguments, "")
}

impl Run {
    pub fn of(command: &mut Command, input: &[u8]) -> Self {
        let mut child = command.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        let [stdout, stderr] =
            [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into());
        Self { code: output.status.code(), bytes: output.stdout, stdout, stderr }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn prints(self, expected: &str) -> Self {
        assert_eq!(self.stdout, expected, "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, message: &str) -> Self {
        assert!(self.stderr.contains(message), "no {message:?} in {:?}", self.stderr);
        self
    }

    /// It could not run or finish, and says why.
    #[track_caller]
    pub fn fails(self, message: &str) -> Self {
        self.exits(2).says(message)
    }

    #[track_caller]
    pub fn column(&self, name: &str) -> Vec<String> {
        column(&self.stdout, name)
    }
}

#[track_caller]
pub fn column(table: &str, name: &str) -> Vec<String> {
    let mut reader = csv::Reader::from_reader(table.as_bytes());
    let index = reader.headers().unwrap().iter().position(|header| header == name).unwrap();
    reader.records().map(|record| record.unwrap()[index].into()).collect()
}

/// Camelot boards with quoted line breaks, empty rows, bad rows and every kind of line end.
pub fn messy_table(rows: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(rows as u64);
    let row = |id| {
        let board: String = (0..rng.usize(1..12))
            .flat_map(|_| [rng.char('A'..='H'), rng.char('1'..='8')])
            .collect();
        let note = [
            "plain",
            "",
            "\"two\n9,A1H8,lines\"",
            "\"say \"\"hi\"\"\r\n\"",
            "a 5\" board",
            "one,too many",
            "x\n,,",
        ][rng.usize(..7)];
        format!(
            "{id},{board}{},{note}{}",
            if rng.u8(..50) == 0 { "Z9" } else { "" },
            ["\n", "\r\n", "\r"][rng.usize(..3)]
        )
    };
    std::iter::once("id,board,note\n".into()).chain((0..rows).map(row)).collect()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// The SHA-256 in hexadecimal. It reads in pieces, since a table file can have gigabytes.
pub fn sha256(mut reader: impl Read) -> String {
    let (mut hash, mut buffer) = (Sha256::new(), vec![0; 1 << 16]);
    while let length @ 1.. = reader.read(&mut buffer).unwrap() {
        hash.update(&buffer[..length]);
    }
    hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}
