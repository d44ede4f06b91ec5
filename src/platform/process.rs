//! What the system tells about this process.

/// The CPU time of the calling thread, where the system tells.
pub fn thread_seconds() -> Option<f64> {
    #[cfg(unix)]
    {
        let time = rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime);
        Some(time.tv_sec as f64 + time.tv_nsec as f64 / 1e9)
    }
    #[cfg(not(unix))]
    None
}

/// Whether `signal` is ignored, as `nohup` arranges for SIGHUP.
#[cfg(unix)]
#[allow(unsafe_code)]
pub fn ignores(signal: std::ffi::c_int) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and with a null new action the call only fills it.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}
