//! The few measurements that need a process of their own: the floor, set-up and peak memory.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

/// The seconds that `dd` takes to copy a file, or `None` where there is no `dd`.
pub fn time_copy(from: &Path, to: &Path) -> Option<f64> {
    let operand = |key: &str, path: &Path| OsString::from_iter([key.as_ref(), path.as_os_str()]);
    let mut command = Command::new("dd");
    command.args([operand("if=", from), operand("of=", to), "bs=256k".into()]);
    time(command.stderr(Stdio::null())).ok()
}

pub fn time(command: &mut Command) -> Result<f64> {
    let started = Instant::now();
    let status = command.status()?;
    ensure!(status.success(), "{command:?} failed ({status})");
    Ok(started.elapsed().as_secs_f64())
}

/// The path of this program, unless Muster runs inside another, as it does inside Python.
pub fn own_program() -> Option<PathBuf> {
    let program = std::env::current_exe().ok()?;
    let version = Command::new(&program).arg("--version").output().ok()?.stdout;
    version.starts_with(b"muster ").then_some(program)
}

/// Runs `command`, and returns the most memory that it had resident, in bytes. Only Linux tells,
/// and only while the process lives, so a very short one may give `None`.
pub fn peak_memory(command: &mut Command) -> Result<Option<u64>> {
    let mut child = command.spawn()?;
    let status_file = format!("/proc/{}/status", child.id());
    let high_water_mark = || {
        let text = std::fs::read_to_string(&status_file).ok()?;
        let line = text.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
        Some(line.trim().strip_suffix(" kB")?.parse::<u64>().ok()? << 10)
    };
    let mut peak = None;
    loop {
        peak = high_water_mark().or(peak);
        if let Some(status) = child.try_wait()? {
            ensure!(status.success(), "{command:?} failed ({status})");
            return Ok(peak);
        }
        std::thread::sleep(Duration::from_millis(2));
    }
}
