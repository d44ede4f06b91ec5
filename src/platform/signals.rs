//! What a process has inherited about signals.

/// Whether `signal` is ignored, as `nohup` arranges for SIGHUP.
#[allow(unsafe_code)]
pub fn is_ignored(signal: std::ffi::c_int) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and with a null new action the call only fills it.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}
