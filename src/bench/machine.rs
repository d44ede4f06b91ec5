//! What a report says about the machine and the build that it measured.

use serde::{Deserialize, Serialize};
use sysinfo::{CpuRefreshKind, System};

use crate::Context;
use crate::report::counted;

/// The optional fields are missing from reports of format 1, and where the system does not tell.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Machine {
    pub cpu: String,
    /// The cores that this process may use, within its affinity mask and its container's quota.
    pub cores: usize,
    /// How many cores' worth of time the container may use, if that is limited. It may be below 1.
    pub cpu_quota: Option<f64>,
    pub logical_cores: Option<usize>,
    pub physical_cores: Option<usize>,
    pub memory_bytes: Option<u64>,
    pub operating_system: Option<String>,
    /// The vector kernel.
    pub kernel: String,
    pub version: String,
    pub compiler: String,
    pub debug_build: bool,
}

impl Machine {
    pub fn detect(context: &Context) -> Self {
        let mut system = System::new();
        system.refresh_cpu_list(CpuRefreshKind::nothing());
        let brand = system.cpus().first().map(|cpu| cpu.brand().trim());
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let memory = crate::platform::memory::limits().total;
        Self {
            cpu: brand.filter(|brand| !brand.is_empty()).unwrap_or(std::env::consts::ARCH).into(),
            cores,
            cpu_quota: crate::platform::cpu::quota(),
            logical_cores: Some(system.cpus().len()).filter(|&count| count > 0),
            physical_cores: System::physical_core_count(),
            memory_bytes: Some(memory).filter(|&bytes| bytes != u64::MAX),
            operating_system: System::long_os_version().or(Some(std::env::consts::OS.into())),
            kernel: context.kernel().into(),
            version: env!("CARGO_PKG_VERSION").into(),
            compiler: env!("MUSTER_COMPILER").into(),
            debug_build: env!("MUSTER_PROFILE") != "release",
        }
    }

    /// Like `AMD EPYC, 16 cores allowed, 8 physical, 64 GiB`.
    pub fn hardware(&self) -> String {
        let facts = [
            Some(self.cpu.clone()),
            Some(format!("{} allowed", counted(self.cores, "core"))),
            self.physical_cores.map(|cores| format!("{cores} physical")),
            self.memory_bytes.map(|bytes| format!("{:.0} GiB", bytes as f64 / f64::from(1 << 30))),
        ];
        facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    /// Like `muster 0.2.0, avx512 kernel, rustc 1.95.0`.
    pub fn build(&self) -> String {
        let Self { version, kernel, compiler, debug_build, .. } = self;
        let compiler = compiler.split(" (").next().unwrap_or_default();
        let debug = if *debug_build { ", debug build" } else { "" };
        format!("muster {version}, {kernel} kernel, {compiler}{debug}")
    }

    /// The powers of two below the number of cores allowed, and that number.
    pub fn thread_sweep(&self) -> Vec<usize> {
        let powers = std::iter::successors(Some(1), |count| Some(2 * count));
        powers.take_while(|&count| count < self.cores).chain([self.cores]).collect()
    }
}
