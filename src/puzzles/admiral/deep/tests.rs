use std::collections::VecDeque;
use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};

use fearless_simd::dispatch;
use foldhash::HashMap;

use super::bit_table::BitTable;
use super::builder::{Build, Found};
use super::file::{Checksums, TableFile};
use super::index::{Coordinates, INDEX, Merge, Pattern, Word};
use super::shuffle::{Links, Shuffles};
use super::*;
use crate::admiral::tests::{assert_equals_reference, scrambled_boards};
use crate::admiral::{batch, grid};
use crate::platform::kernel::{Kernel, Lanes, set_bits};
use crate::platform::mapping::Mapping;
use crate::runtime::{Result, Runtime};

/// Two puzzles whose tables take 7 MiB. The heavy ships select the bit in the first, and the light
/// ships in the second.
pub(super) const TINY: [Merge; 2] = [Merge([0, 1, 1, 1, 4, 5]), Merge([0, 1, 1, 3, 4, 4])];

/// One of that size in which the 3s count as 4s.
const RELABELLED: Merge = Merge([0, 1, 1, 4, 4, 5]);

/// One whose blocks have ten words, where those of the tiny ones have one.
const WIDE: Merge = Merge([0, 1, 2, 3, 4, 4]);

const TINY_TIER: [Merge; 3] = [TINY[0], RELABELLED, TINY[1]];

/// The file of [`TINY_TIER`], which the tests build once.
pub(super) static TINY_FILE: LazyLock<Arc<TableFile>> =
    LazyLock::new(|| built_file(Part::Large, &TINY_TIER, bounded::build));

/// A file of `part` with the data that `fill` builds from the patterns of `merges`.
pub(super) fn built_file(
    part: Part,
    merges: &[Merge],
    fill: impl FnOnce(&[Pattern], &mut Build<'_>) -> Result<()>,
) -> Arc<TableFile> {
    let (mut file, runtime) = (tempfile::tempfile().unwrap(), Runtime::default());
    let mut sink = |data: &[u8]| {
        file.write_all(data).unwrap();
        Ok(())
    };
    let patterns = patterns(merges);
    let mut build = Build::new(&runtime, part, &patterns, &mut sink);
    fill(&patterns, &mut build).and_then(|()| build.finish()).unwrap();
    TableFile::new(Mapping::of_file(file).unwrap(), "test.table".as_ref(), part).unwrap().into()
}

fn patterns(merges: &[Merge]) -> Vec<Pattern> {
    merges.iter().copied().map(Pattern::new).collect()
}

/// A file that opens, since its pages are checked only when a search reads them.
pub fn add_hollow_file(folder: &Path, part: Part) {
    let length = part.needs().disk;
    let tail = file::tail(&vec![0; length.div_ceil(file::PAGE as u64) as usize], 1, part, length);
    let mut file = File::create(folder.join(format!("{part}.table"))).unwrap();
    file.seek(SeekFrom::Start(length)).and_then(|_| file.write_all(&tail)).unwrap();
}

/// The positions along a long random walk from the goal.
pub(super) fn random_walk(seed: u64) -> impl Iterator<Item = Position> {
    let mut rng = fastrand::Rng::with_seed(seed);
    std::iter::successors(Some(Position::CORE_GOAL), move |at| {
        let directions: Vec<_> = set_bits(at.directions().into()).collect();
        Some(at.step(directions[rng.usize(..directions.len())] as u8))
    })
}

#[test]
fn coordinates_name_each_position_or_its_mirror_image() {
    let pattern = Pattern::new(Merge::NOTHING);
    for at in random_walk(1).take(200_000) {
        let coordinates @ Coordinates { block, .. } = INDEX.locate(at);
        let bit = pattern.bit_in_block(coordinates);
        let named = pattern.position(INDEX.blocks[block as usize], bit).unwrap();
        assert!(named == at || named.cells == grid::mirror(at.cells));
    }
    let blocks: u64 =
        INDEX.blocks.iter().map(|block| if block.is_symmetric() { 1 } else { 2 }).sum();
    assert_eq!(blocks * 1260 * 126, 146_659_312_800);
}

/// Depths of merged positions by a plain queue, each with one real position that merges to it.
fn plain_search(merge: Merge, reach: u8) -> HashMap<u64, (Position, u8)> {
    let merged = |at: Position| {
        (0..19)
            .map(|cell| u64::from(merge.0[grid::ship(at.cells, cell) as usize]) << (3 * cell))
            .sum()
    };
    let (mut depths, mut queue) = (HashMap::default(), VecDeque::from([(Position::CORE_GOAL, 0)]));
    while let Some((at, depth)) = queue.pop_front() {
        depths.entry(merged(at)).or_insert_with(|| {
            queue.extend(
                set_bits(at.directions().into())
                    .filter(|_| depth < reach)
                    .map(|way| (at.step(way as u8), depth + 1)),
            );
            (at, depth)
        });
    }
    depths
}

#[test]
fn the_builder_equals_a_plain_breadth_first_search_on_every_kernel() {
    // The light ships select the bit in the first, and the heavy ones in the next. The last relabels.
    for (merge, orders) in [(WIDE, 1260), (TINY[0], 126), (RELABELLED, 126)] {
        const REACH: u8 = 21;
        let (pattern, expected) = (Pattern::new(merge), plain_search(merge, REACH));
        // On wide blocks, the next test holds the other kernels to the quickest.
        let kernels = Kernel::available().into_iter().rev();
        let mut tables = kernels.take(if orders == 126 { usize::MAX } else { 1 }).map(|kernel| {
            let layers: Vec<_> = (0..99).map(|_| AtomicU64::new(0)).collect();
            let count = |found: &Found<'_>| {
                let images = if INDEX.blocks[found.block].is_symmetric() { 1 } else { 2 };
                layers[found.depth as usize].fetch_add(images * u64::from(found.count), Relaxed);
            };
            let mut runtime = Runtime::default();
            runtime.kernel = kernel;
            let mut no_sink = |_: &[u8]| Ok(());
            let build =
                Build::new(&runtime, Part::Small, std::slice::from_ref(&pattern), &mut no_sink);
            let table = bit_table::build(&pattern, &build, &count).unwrap().to_vec();
            (table, layers.into_iter().map(AtomicU64::into_inner).collect::<Vec<_>>())
        });
        let (table, layers) = tables.next().unwrap();
        assert!(tables.all(|other| other.0 == table));
        assert_eq!(layers.iter().sum::<u64>(), 19 * 48_620 * orders);

        let mut counted = [0; REACH as usize + 1];
        for &(at, depth) in expected.values() {
            let bit = pattern.bit(pattern.locate(at));
            assert_eq!(table[bit as usize / 8] >> (bit % 8) & 1, depth >> 1 & 1);
            counted[depth as usize] += 1;
        }
        assert_eq!(layers[..counted.len()], counted);
    }
}

#[test]
fn every_kernel_shuffles_wide_blocks_alike() {
    let (mut rng, links) = (fastrand::Rng::with_seed(5), Links::new());
    let mut moves: Vec<_> = links.by_block.iter().flatten().collect();
    moves.sort_unstable_by_key(|link| (link.light, link.heavy));
    moves.dedup_by_key(|link| (link.light, link.heavy));
    for merge in [WIDE, Merge([0, 1, 1, 3, 4, 5])] {
        let shuffles = Shuffles::new(&links, &Pattern::new(merge));
        let mut random_block = || {
            let mut block = vec![Lanes([0; 64]); shuffles.width.div_ceil(4)];
            block.iter_mut().for_each(|lanes| rng.fill(&mut lanes.0));
            block
        };
        for link in &moves {
            let (block, earlier) = (random_block(), random_block());
            let words: &[Word] = &bytemuck::cast_slice(&block)[..shuffles.width];
            let mut unions = Kernel::available().into_iter().map(|kernel| {
                let (mut buffer, mut union) = (block.clone(), earlier.clone());
                dispatch!(kernel.level, simd => {
                    shuffles.add(simd, link, words, &mut buffer, &mut union)
                });
                bytemuck::cast_slice::<_, u8>(&union).to_vec()
            });
            let first = unions.next().unwrap();
            assert!(unions.all(|other| other == first));
        }
    }
}

#[test]
fn any_damage_to_a_file_is_noticed() {
    let mut rng = fastrand::Rng::with_seed(2);
    let data: Vec<u8> = (0..200_000).map(|_| rng.u8(..)).collect();
    let mut checksums = Checksums::default();
    data.chunks(70_001).for_each(|piece| checksums.add(piece));
    let sound = [&data[..], &checksums.into_tail(Part::Small)].concat();
    let folder = tempfile::tempdir().unwrap();
    let read = |bytes: &[u8], part| {
        let path = folder.path().join("table");
        std::fs::write(&path, bytes).unwrap();
        TableFile::open(&path, part).and_then(|file| file.bytes(0, data.len()).map(<[u8]>::to_vec))
    };
    assert_eq!(read(&sound, Part::Small).unwrap(), data);
    assert!(read(&sound, Part::Large).unwrap_err().is_damage());
    for place in (0..sound.len()).step_by(9973).chain(data.len()..sound.len()) {
        let mut flipped = sound.clone();
        flipped[place] ^= 1 << rng.u8(..8);
        assert!(read(&flipped, Part::Small).unwrap_err().is_damage(), "byte {place}");
        assert!(read(&sound[..place], Part::Small).unwrap_err().is_damage(), "length {place}");
    }
}

#[test]
fn the_search_equals_the_reference_with_any_number_of_tables() {
    let boards = scrambled_boards(3, 80, 21..31);
    for (count, kernel) in (1..=3).zip(Kernel::available().into_iter().cycle()) {
        let mut tables = bounded::open(&TINY_FILE, patterns(&TINY_TIER[..count])).unwrap();
        tables.extend(bounded::open(&TINY_FILE, patterns(&TINY_TIER[..1])).unwrap());
        let mut runtime = Runtime::default();
        runtime.kernel = kernel;
        let solve_deep: batch::DeepSolver<'_> =
            &|tasks, detail| bounded::solve(&tables, tasks, detail, &runtime, &|_| {}).map(drop);
        assert_equals_reference(&boards, &[21, 24, 27, u32::MAX], solve_deep);
    }
}

#[test]
fn a_walk_through_nonsense_is_an_error() {
    let pattern = Pattern::new(TINY[0]);
    let file =
        built_file(Part::Small, &TINY[..1], |_, build| build.write(&vec![0; pattern.bytes()]));
    let starts: Vec<_> = random_walk(4).step_by(1000).take(50).collect();
    let table = BitTable::open(&file, 0, pattern).unwrap();
    let walked = table.descend(&starts, |_, _| {});
    assert!(walked.unwrap_err().is_damage());
}

#[test]
fn each_tier_keeps_to_its_documented_size() {
    let gibibytes = |bytes: u64| bytes as f64 / f64::from(1 << 30);
    assert_eq!(Part::Small.needs().disk, 340_147_160);
    assert_eq!(Part::Shared.needs().disk, 73_945_072);
    assert!(gibibytes(Part::Complete.needs().disk) <= 11.0);
    assert!(gibibytes(Part::Complete.needs().memory) <= 18.0);
}
