//! The choice of vector instructions, made at run time.
//!
//! Each hot loop is written once, generic over [`fearless_simd::Simd`], and compiled for every
//! kernel. A [`Kernel`] exists only if this CPU can run it.

use fearless_simd::Level;

/// A set of vector instructions that this CPU has.
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    name: &'static str,
    pub(crate) level: Level,
}

impl Kernel {
    /// Every kernel that this CPU can run, the fastest last.
    pub fn available() -> Vec<Self> {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        let levels = {
            let cpu = Level::new();
            [
                // Like NEON on Arm, these are 128-bit vectors with a byte shuffle.
                ("portable", Some(cpu.as_sse4_2().map_or(Level::baseline(), Level::Sse4_2))),
                ("avx2", cpu.as_avx2().map(Level::Avx2)),
                ("avx512", cpu.as_avx512().map(Level::Avx512)),
            ]
        };
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
        let levels =
            [(if cfg!(target_arch = "aarch64") { "neon" } else { "portable" }, Some(Level::new()))];
        levels.into_iter().filter_map(|(name, level)| Some(Self { name, level: level? })).collect()
    }

    /// The name that `MUSTER_KERNEL` takes.
    pub fn name(self) -> &'static str {
        self.name
    }
}

impl Default for Kernel {
    fn default() -> Self {
        Self::available().pop().expect("every CPU has a kernel")
    }
}

/// Sixty-four byte lanes on one cache line.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Lanes(pub [u8; 64]);

impl Lanes {
    #[inline(always)]
    pub fn load<S: fearless_simd::Simd>(&self, simd: S) -> fearless_simd::u8x64<S> {
        fearless_simd::SimdBase::load_array_ref(simd, &self.0)
    }
}

/// The positions of the set bits, lowest first.
#[inline(always)]
pub(crate) fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}
