//! Runs the program with one system call that fails.

use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use crate::workdir::*;

static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let library = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("injection.so");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/injection.c");
    // Another process of the tests may be loading the library, so it is replaced in one step.
    let unfinished = library.with_extension(std::process::id().to_string());
    let mut compiler = Workdir::new().program("cc");
    compiler.current_dir(".").args(["-shared", "-fPIC", source, "-ldl", "-o"]).arg(&unfinished);
    Run::of(&mut compiler, b"").ok();
    std::fs::rename(unfinished, &library).unwrap();
    library
});

/// See `injection.c`.
pub struct Fault {
    pub call: &'static str,
    pub path: &'static str,
    pub errno: i32,
    pub after: u32,
}

impl Fault {
    /// Kills the program just before a change to the file system, once `after` have been made.
    pub fn kill(after: u32) -> Self {
        Self { call: "change", path: "", errno: 0, after }
    }

    pub fn run(&self, folder: &Workdir, arguments: &str) -> Run {
        Run::of(&mut self.command(folder, arguments), b"")
    }

    /// Runs `script` in place of the fault, while the call waits.
    pub fn run_script(&self, folder: &Workdir, arguments: &str, script: &str) -> Run {
        Run::of(self.command(folder, arguments).env("FAULT_SCRIPT", script), b"")
    }

    /// Sends `signal` in place of the fault, and checks that the program dies of it.
    pub fn send(&self, folder: &Workdir, arguments: &str, signal: i32) -> String {
        let mut command = self.command(folder, arguments);
        let output = command.env("FAULT_SIGNAL", signal.to_string()).output().unwrap();
        assert_eq!(output.status.signal(), Some(signal), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    fn command(&self, folder: &Workdir, arguments: &str) -> Command {
        let mut command = folder.command(arguments);
        command.env("LD_PRELOAD", &*LIBRARY).env("FAULT_CALL", self.call);
        command.env("FAULT_PATH", self.path).env("FAULT_ERRNO", self.errno.to_string());
        command.env("FAULT_AFTER", self.after.to_string());
        command
    }
}
