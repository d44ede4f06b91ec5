//! How much memory and CPU time this process may have. On Linux that depends on control groups, as
//! containers, Slurm and systemd set them: a process is bound by its own group and every ancestor.

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;

/// Version 2 of control groups has one hierarchy, whose controller has no name.
const UNIFIED: &str = "";

/// Bytes of memory that a process may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Limits {
    pub total: u64,
    /// What is not in use already. Cached files count as free.
    pub available: u64,
}

impl Limits {
    const NONE: Self = Self { total: u64::MAX, available: u64::MAX };

    /// A system that cannot tell a figure reports 0, which must not stop a build.
    fn reported(total: u64, available: u64) -> Self {
        let known = |bytes: u64| (bytes > 0).then_some(bytes);
        let total = known(total).unwrap_or(u64::MAX);
        Self { total, available: known(available).unwrap_or(total) }
    }

    fn min(self, other: Self) -> Self {
        Self { total: self.total.min(other.total), available: self.available.min(other.available) }
    }
}

/// How much memory this process may use: the machine's, within the limits of its control groups.
pub(crate) fn memory() -> Limits {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let machine = Limits::reported(system.total_memory(), system.available_memory());
    if cfg!(target_os = "linux") { machine.min(group_limits(Path::new("/"))) } else { machine }
}

/// How many cores' worth of time a container or a job may use, if that is limited.
#[cfg(feature = "cli")]
pub(crate) fn cores() -> Option<f64> {
    if cfg!(target_os = "linux") { cpu_quota(Path::new("/")) } else { None }
}

/// The tightest limits on this process. `root` is the root of the file system.
fn group_limits(root: &Path) -> Limits {
    // Past `memory.high` a process is not killed, but it is slowed to a crawl.
    let version_1 = ("memory", &["memory.limit_in_bytes"][..], ["total_rss", "total_shmem"]);
    let version_2 = (UNIFIED, &["memory.max", "memory.high"][..], ["anon", "shmem"]);
    let mut tightest = Limits::NONE;
    for (controller, limit_files, pinned_memory) in [version_1, version_2] {
        for group in groups(root, controller) {
            // A missing file, or the word `max`, sets no limit.
            let limits = limit_files.iter().filter_map(|name| number(&read(&group, name)));
            let Some(total) = limits.min() else { continue };
            // Cached files give way to a build, so only memory that cannot be reclaimed counts.
            let used = read(&group, "memory.stat")
                .lines()
                .filter_map(|line| line.split_once(' '))
                .filter(|(name, _)| pinned_memory.contains(name))
                .filter_map(|(_, bytes)| number(bytes))
                .sum();
            tightest = tightest.min(Limits { total, available: total.saturating_sub(used) });
        }
    }
    tightest
}

/// The tightest quota of CPU time on this process, in cores.
#[cfg(feature = "cli")]
fn cpu_quota(root: &Path) -> Option<f64> {
    // No quota is `-1` in version 1 and `max` in version 2, and neither parses.
    let cores = |quota: &str, period: &str| Some(number(quota)? as f64 / number(period)? as f64);
    let version_1 = groups(root, "cpu").into_iter().filter_map(|group| {
        cores(&read(&group, "cpu.cfs_quota_us"), &read(&group, "cpu.cfs_period_us"))
    });
    let version_2 = groups(root, UNIFIED).into_iter().filter_map(|group| {
        read(&group, "cpu.max").split_once(' ').and_then(|(quota, period)| cores(quota, period))
    });
    version_1.chain(version_2).reduce(f64::min)
}

/// The folders of this process's group and of its ancestors, in the hierarchy of `controller`.
fn groups(root: &Path, controller: &str) -> Vec<PathBuf> {
    let has_controller = |list: &str| list.split(',').any(|name| name == controller);
    // Its lines are like `4:memory:/slurm/job_7` and `0::/user.slice`.
    let memberships = read(root, "proc/self/cgroup");
    let mut memberships = memberships.lines().filter_map(|line| line.splitn(3, ':').next_tuple());
    let Some((_, _, own)) = memberships.find(|(_, list, _)| has_controller(list)) else {
        return Vec::new();
    };
    let mut folders = Vec::new();
    // Its lines are like `40 36 0:36 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory`.
    for line in read(root, "proc/self/mountinfo").lines() {
        let Some((place, kind)) = line.split_once(" - ") else { continue };
        let is_hierarchy = match kind.split(' ').collect_tuple() {
            Some(("cgroup", _source, options)) => has_controller(options),
            Some(("cgroup2", _, _)) => controller == UNIFIED,
            _ => false,
        };
        let mut paths = place.split(' ').skip(3).map(|path| path.replace("\\040", " "));
        if is_hierarchy && let Some((mounted_group, mount_point)) = paths.next_tuple() {
            // A container may see only its own part of the hierarchy.
            let below = Path::new(own).strip_prefix(mounted_group).unwrap_or(Path::new(""));
            let top = root.join(mount_point.trim_start_matches('/'));
            folders.extend(below.ancestors().map(|ancestor| top.join(ancestor)));
        }
    }
    folders
}

/// A file that is missing reads as empty.
fn read(folder: &Path, name: &str) -> String {
    fs::read_to_string(folder.join(name)).unwrap_or_default()
}

fn number(text: &str) -> Option<u64> {
    text.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const MOUNTS: &str = "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n";

    fn limits_with(files: &[(&str, &str)]) -> Limits {
        group_limits(root_with(files).path())
    }

    fn root_with(files: &[(&str, &str)]) -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        root
    }

    #[cfg(feature = "cli")]
    #[test]
    fn a_cpu_quota_is_read_from_either_version() {
        let quota = |files: &[(&str, &str)]| cpu_quota(root_with(files).path());
        let version_2 = [
            ("proc/self/cgroup", "0::/pod/job\n"),
            ("proc/self/mountinfo", MOUNTS),
            ("sys/fs/cgroup/pod/job/cpu.max", "max 100000\n"),
            ("sys/fs/cgroup/pod/cpu.max", "50000 100000\n"),
            ("sys/fs/cgroup/cpu.max", "400000 100000\n"),
        ];
        assert_eq!((quota(&version_2), quota(&version_2[..3])), (Some(0.5), None));
        let version_1 = |microseconds| {
            quota(&[
                ("proc/self/cgroup", "5:cpu,cpuacct:/\n"),
                ("proc/self/mountinfo", "39 36 0:35 / /cpu rw - cgroup cgroup rw,cpu,cpuacct\n"),
                ("cpu/cpu.cfs_quota_us", microseconds),
                ("cpu/cpu.cfs_period_us", "100000\n"),
            ])
        };
        assert_eq!((version_1("250000\n"), version_1("-1\n")), (Some(2.5), None));
    }

    #[test]
    fn the_tightest_ancestor_counts() {
        let found = limits_with(&[
            ("proc/self/cgroup", "0::/slurm/job/step\n"),
            ("proc/self/mountinfo", MOUNTS),
            ("sys/fs/cgroup/slurm/job/step/memory.max", "max\n"),
            ("sys/fs/cgroup/slurm/job/memory.max", "5000\n"),
            ("sys/fs/cgroup/slurm/job/memory.high", "4000\n"),
            ("sys/fs/cgroup/slurm/job/memory.stat", "anon 100\nfile 3000\n"),
            ("sys/fs/cgroup/slurm/memory.max", "9000\n"),
            ("sys/fs/cgroup/slurm/memory.stat", "anon 6000\nfile 10\nshmem 500\n"),
            ("sys/fs/cgroup/other/memory.max", "1\n"),
        ]);
        assert_eq!(found, Limits { total: 4000, available: 2500 });
    }

    #[test]
    fn version_1_is_read_where_a_container_mounts_its_own_group() {
        let found = limits_with(&[
            ("proc/self/cgroup", "5:cpu,cpuacct:/elsewhere\n4:memory:/docker/abc/job\n0::/\n"),
            (
                "proc/self/mountinfo",
                "39 36 0:35 / /sys/cpu rw - cgroup cgroup rw,cpu,cpuacct\n\
                 40 36 0:36 /docker/abc /sys/my\\040memory ro - cgroup cgroup rw,memory\n",
            ),
            ("sys/cpu/memory.limit_in_bytes", "1\n"),
            ("sys/my memory/memory.limit_in_bytes", "9223372036854771712\n"),
            ("sys/my memory/job/memory.limit_in_bytes", "2000\n"),
            ("sys/my memory/job/memory.stat", "rss 7\ntotal_cache 900\ntotal_rss 300\n"),
        ]);
        assert_eq!(found, Limits { total: 2000, available: 1700 });
    }

    #[test]
    fn without_a_limit_or_without_groups_there_is_no_limit() {
        let unlimited = [
            ("proc/self/cgroup", "0::/\n"),
            ("proc/self/mountinfo", MOUNTS),
            ("sys/fs/cgroup/memory.max", "max\n"),
        ];
        assert_eq!(limits_with(&unlimited), Limits::NONE);
        assert_eq!(limits_with(&[]), Limits::NONE);
    }

    #[test]
    fn a_figure_of_zero_is_unknown() {
        assert_eq!(Limits::reported(0, 0), Limits::NONE);
        assert_eq!(Limits::reported(800, 0), Limits { total: 800, available: 800 });
        assert_eq!(Limits::reported(800, 50), Limits { total: 800, available: 50 });
    }
}
