//! The memory limits of Linux's control groups, as containers, Slurm and systemd set them.
//!
//! A process is bound by the limit of its own group and by that of every ancestor.

use std::fs;
use std::path::{Path, PathBuf};

use super::memory::Limits;

/// The names that one version of the interface uses.
struct Version {
    file_system: &'static str,
    /// In `/proc/self/cgroup` and in the mount options. Version 2 has one hierarchy, with no name.
    controller: &'static str,
    /// Past `memory.high` a process is not killed, but it is slowed to a crawl.
    limit_files: &'static [&'static str],
    /// The entries of `memory.stat` that cannot be reclaimed. Cached files give way to a build.
    pinned_memory: [&'static str; 2],
}

const VERSIONS: [Version; 2] = [
    Version {
        file_system: "cgroup",
        controller: "memory",
        limit_files: &["memory.limit_in_bytes"],
        pinned_memory: ["total_rss", "total_shmem"],
    },
    Version {
        file_system: "cgroup2",
        controller: "",
        limit_files: &["memory.max", "memory.high"],
        pinned_memory: ["anon", "shmem"],
    },
];

/// The tightest limits on this process. `root` is the root of the file system.
pub(super) fn limits(root: &Path) -> Limits {
    let read = |path: &str| fs::read_to_string(root.join(path)).unwrap_or_default();
    let (memberships, mounts) = (read("proc/self/cgroup"), read("proc/self/mountinfo"));
    let mut tightest = Limits::NONE;
    for version in &VERSIONS {
        let Some(group) = version.own_group(&memberships) else { continue };
        for mount in mounts.lines().filter_map(|line| version.mount(line)) {
            // A container may see only its own part of the hierarchy.
            let below_mount = group.strip_prefix(&mount.group).unwrap_or(Path::new(""));
            for ancestor in below_mount.ancestors() {
                let folder = root.join(&mount.folder).join(ancestor);
                tightest = tightest.min(version.limits_of(&folder));
            }
        }
    }
    tightest
}

struct Mount {
    /// The group that is mounted.
    group: PathBuf,
    /// Where it is mounted, relative to the root.
    folder: PathBuf,
}

impl Version {
    /// Finds the group in lines such as `4:memory:/slurm/job_7` and `0::/user.slice`.
    fn own_group<'a>(&self, memberships: &'a str) -> Option<&'a Path> {
        memberships.lines().find_map(|line| {
            let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
            controllers.split(',').any(|name| name == self.controller).then(|| Path::new(group))
        })
    }

    /// Reads a line such as `40 36 0:36 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory`.
    fn mount(&self, line: &str) -> Option<Mount> {
        let (place, kind) = line.split_once(" - ")?;
        let [file_system, _source, options] = kind.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let has_controller =
            self.controller.is_empty() || options.split(',').any(|name| name == self.controller);
        let mut paths = place.split(' ').skip(3).map(|path| path.replace("\\040", " "));
        let (group, folder) = (paths.next()?, paths.next()?);
        (file_system == self.file_system && has_controller)
            .then(|| Mount { group: group.into(), folder: folder.trim_start_matches('/').into() })
    }

    /// The limits that one group sets. A missing file, or the word `max`, sets none.
    fn limits_of(&self, group: &Path) -> Limits {
        let read = |name: &str| fs::read_to_string(group.join(name)).unwrap_or_default();
        let limits = self.limit_files.iter().filter_map(|name| read(name).trim().parse().ok());
        let Some(total): Option<u64> = limits.min() else { return Limits::NONE };
        let statistics = read("memory.stat");
        let used = statistics
            .lines()
            .filter_map(|line| line.split_once(' '))
            .filter(|(name, _)| self.pinned_memory.contains(name))
            .filter_map(|(_, bytes)| bytes.parse::<u64>().ok());
        Limits { total, available: total.saturating_sub(used.sum()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const UNIFIED: &str = "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n";

    fn limits_with(files: &[(&str, &str)]) -> Limits {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        limits(root.path())
    }

    #[test]
    fn the_tightest_ancestor_counts() {
        let found = limits_with(&[
            ("proc/self/cgroup", "0::/slurm/job/step\n"),
            ("proc/self/mountinfo", UNIFIED),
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
            ("proc/self/mountinfo", UNIFIED),
            ("sys/fs/cgroup/memory.max", "max\n"),
        ];
        assert_eq!(limits_with(&unlimited), Limits::NONE);
        assert_eq!(limits_with(&[]), Limits::NONE);
    }
}
