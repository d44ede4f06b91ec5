//! The real table is too large for these tests, so they take two kinds of stand-in. A tiny merged
//! puzzle is built in full, as if it were the real one. And a sparse file has the real layout, but
//! only the depths that a few boards need.

use std::sync::LazyLock;

use super::layout::{ListEntry, encode_list};
use super::*;
use crate::admiral::deep::Part;
use crate::admiral::deep::tests::{TINY, TINY_FILE, built_file, random_walk};
use crate::admiral::moves::Path;
use crate::platform::kernel::Kernel;

#[test]
fn a_line_holds_fifteen_depths_from_any_start_and_refuses_the_next() {
    for first in (2..=DEEPEST).step_by(2) {
        let mut line: Line = bytemuck::Zeroable::zeroed();
        let depth_of = |step: u8| first + 2 * step;
        let bit_of = |step: u8| 125 - 8 * usize::from(step);
        for step in 0..=MAX_OFFSET {
            let fits = line.insert(1 << bit_of(step), depth_of(step), MAX_OFFSET);
            assert_eq!(fits, step < MAX_OFFSET);
        }
        for bit in 0..126 {
            let expected = (0..MAX_OFFSET).find(|&step| bit_of(step) == bit).map(depth_of);
            assert_eq!(line.depth(bit), expected);
            assert_eq!(line.positions() >> bit & 1 == 1, expected.is_some());
        }
    }
}

#[test]
fn a_depth_takes_at_most_four_reads() {
    let reads = ROUTES.iter().map(|routes| routes.exits.len());
    assert_eq!((reads.clone().max(), reads.sum()), (Some(4), 48));
}

/// The paths in the tiny puzzle with one bit a position, which the builder's own test holds to a
/// plain search.
fn oracle_paths(starts: &[Position]) -> Vec<Path> {
    let table = BitTable::open(&TINY_FILE, 0, Pattern::new(TINY[0])).unwrap();
    let mut paths = vec![Path::default(); starts.len()];
    let arrived = |index: usize, path| paths[index] = path;
    table.descend(starts, arrived).unwrap();
    paths
}

fn tiny_file(max_offset: u8, listed_from: u8) -> Arc<TableFile> {
    built_file(Part::Complete, &TINY[..1], |tiny, out| {
        build(&tiny[0], max_offset, listed_from, out)
    })
}

const TINY_LISTED_FROM: u8 = 46;

/// A file with many exceptions, which share the list with the deepest boards.
static CROWDED_FILE: LazyLock<Arc<TableFile>> = LazyLock::new(|| tiny_file(9, TINY_LISTED_FROM));

#[test]
fn whole_depths_equal_walks_with_few_exceptions_and_with_many() {
    const END_DEPTH: u8 = 4;
    let starts: Vec<_> = random_walk(1).step_by(7).take(30_000).collect();
    let cases = starts.iter().copied().zip(oracle_paths(&starts));
    let cases: Vec<_> = cases.filter(|(_, path)| path.len() > END_DEPTH).collect();

    let mut exceptions = Vec::new();
    for file in [&tiny_file(MAX_OFFSET, u8::MAX), &CROWDED_FILE] {
        let table = DepthTable::open(file, Pattern::new(TINY[0])).unwrap();
        let is_exception = |(start, _): &&(Position, Path)| {
            layout::is_stored(start.flagship) && {
                let address = table.probe(&INDEX, *start);
                let line: &Line = bytemuck::cast_ref(file.cache_line(address.line_offset).unwrap());
                line.depth(address.bit_in_block as usize % WORD_BITS).is_none()
            }
        };
        exceptions.push(cases.iter().filter(is_exception).count());

        for kernel in Kernel::available() {
            let task = |&(start, _): &(Position, Path)| DeepTask {
                index: 0,
                forced: None,
                start,
                min_depth: 0,
                max_depth: u8::MAX,
                depth: None,
                path: Path::default(),
            };
            let mut tasks: Vec<_> = cases.iter().map(task).collect();
            dispatch!(kernel.level, _simd => table.find_depths(&mut tasks)).unwrap();
            dispatch!(kernel.level, _simd => table.find_paths(&mut tasks, END_DEPTH)).unwrap();
            for (task, (_, expected)) in tasks.iter().zip(&cases) {
                let path = task.path;
                assert_eq!(task.depth, Some(expected.len()));
                assert!(expected.len() - path.len() <= END_DEPTH);
                assert!(path.directions().eq(expected.directions().take(path.len().into())));
            }
        }
    }
    assert!(exceptions[1] >= exceptions[0] + 20, "the test must meet exceptions: {exceptions:?}");
}

#[test]
fn the_census_counts_every_board_and_lists_the_deepest() {
    // The exceptions must not be taken for deep boards.
    let table = ExactTable::open(&CROWDED_FILE, Pattern::new(TINY[0])).unwrap();

    let layers = table.layers().unwrap();
    assert_eq!(layers.iter().sum::<u64>(), 21 * 48_620 * 126);
    assert_eq!(layers[..3], [1, 2, 3]);
    assert!(layers[usize::from(TINY_LISTED_FROM) + 1] > 0, "{layers:?}");
    for depth in TINY_LISTED_FROM..=DEEPEST {
        let boards = table.deepest_boards(depth, &Runtime::default()).unwrap();
        assert_eq!(boards.len() as u64, layers[usize::from(depth)]);
        assert!(boards.is_sorted_by(|a, b| a.0 < b.0));
        let sample = boards.iter().step_by(1 + boards.len() / 3000);
        let (cores, forced): (Vec<_>, Vec<_>) = sample.map(|board| board.core().unwrap()).unzip();
        for (path, forced) in oracle_paths(&cores).iter().zip(forced) {
            assert_eq!(path.len() + u8::from(forced.is_some()), depth);
        }
    }
}

/// Other systems may give a sparse file its full size on disk.
#[cfg(target_os = "linux")]
mod sparse {
    use std::collections::{BTreeMap, HashMap};
    use std::os::unix::fs::FileExt;

    use twox_hash::XxHash3_64;

    use super::*;
    use crate::admiral::deep::file::{PAGE, tail};
    use crate::admiral::deep::index::Merge;
    use crate::admiral::deep::{TableCache, Tier};
    use crate::admiral::tests::{assert_equals_reference, scrambled_boards};
    use crate::admiral::{batch, reference};

    /// The data of a table, which is zero but for a few pages.
    #[derive(Default)]
    struct SparseData {
        pages: BTreeMap<usize, Vec<u8>>,
        length: usize,
    }

    impl SparseData {
        fn add_bits(&mut self, offset: usize, bytes: &[u8]) {
            for (offset, byte) in (offset..).zip(bytes) {
                let page = self.pages.entry(offset / PAGE).or_insert_with(|| vec![0; PAGE]);
                page[offset % PAGE] |= byte;
            }
            self.length = self.length.max((offset + bytes.len()).next_multiple_of(PAGE));
        }

        fn save(&self, folder: &std::path::Path, format: u64) {
            let file = std::fs::File::create(folder.join("complete.table")).unwrap();
            let mut checksums = vec![XxHash3_64::oneshot(&[0; PAGE]); self.length / PAGE];
            for (&number, page) in &self.pages {
                checksums[number] = XxHash3_64::oneshot(page);
                file.write_all_at(page, (number * PAGE) as u64).unwrap();
            }
            let length = self.length as u64;
            file.write_all_at(&tail(&checksums, format, Tier::Complete.into(), length), length)
                .unwrap();
        }
    }

    fn depth_of(core: Position) -> u8 {
        let board = Board::with_core(core, false).unwrap();
        reference::solve(board, DEEPEST.into()).unwrap().len() as u8
    }

    fn neighbours(at: Position) -> impl Iterator<Item = Position> {
        crate::platform::kernel::set_bits(at.directions().into()).map(move |way| at.step(way as u8))
    }

    /// A few boards just beyond the near table, and the depth of every position that solving them
    /// or their successors can read.
    fn boards_and_depths() -> (Vec<Board>, Vec<(Position, u8)>) {
        let is_deep = |board: &Board| reference::solve(*board, 21).is_none();
        let boards: Vec<_> =
            scrambled_boards(6, 40, 22..27).into_iter().filter(is_deep).take(6).collect();
        let mut depths = HashMap::new();
        let mut depth = |at: Position| *depths.entry(at.cells).or_insert_with(|| depth_of(at));
        let mut open: Vec<_> = boards.iter().map(|board| board.core().unwrap().0).collect();
        open.extend(open.clone().into_iter().flat_map(neighbours));
        while let Some(at) = open.pop() {
            let own = depth(at);
            if own > REACH {
                let routes = &ROUTES[usize::from(at.flagship)].onward;
                routes.iter().for_each(|route| _ = depth(route.follow(at)));
                open.extend(neighbours(at).filter(|&next| depth(next) < own));
            }
        }
        (boards, depths.into_iter().map(|(cells, depth)| (Position::new(cells), depth)).collect())
    }

    fn assert_solves(cache: &TableCache, boards: &[Board], format: u64) {
        let runtime = Runtime::default();
        let tables = cache.obtain(Some(Tier::Complete), &runtime).unwrap();
        let file = &tables.files[0];
        assert_eq!((file.format, file.is_outdated()), (format, format < 2));
        let solve_deep: batch::DeepSolver<'_> =
            &|tasks, detail| tables.solve(tasks, detail, &runtime, &|_| {});
        assert_equals_reference(boards, &[21, 22, 23, 24, u32::MAX], solve_deep);
    }

    #[test]
    fn files_of_both_formats_equal_the_reference() {
        let (boards, depths) = boards_and_depths();
        let (pattern, runtime) = (Pattern::new(Merge::NOTHING), Runtime::default());
        let folder = tempfile::tempdir().unwrap();
        let cache = TableCache::new(Some(folder.path().into()));

        let mut data = SparseData::default();
        for &(position, depth) in &depths {
            let bit = pattern.bit(INDEX.locate(position)) as usize;
            data.add_bits(bit / 8, &[u8::from(BitTable::bit_for(depth)) << (bit % 8)]);
        }
        // A census of one board of depth 69 and two of depth 70.
        let mut words = [0; LAYERS].to_vec();
        (words[69], words[70]) = (1, 2);
        words.extend(boards[..3].iter().map(|board| board.0));
        data.add_bits(pattern.bytes(), &Vec::from_iter(words.iter().flat_map(|w| w.to_le_bytes())));
        data.save(folder.path(), 1);
        assert_solves(&cache, &boards, 1);
        let tables = cache.open(Tier::Complete).unwrap();
        assert_eq!(tables.layers().unwrap().unwrap(), words[..LAYERS]);
        assert_eq!(tables.deepest_boards(70, &runtime).unwrap().unwrap(), boards[1..3]);

        // With empty lines, every position is an exception.
        let entry = |&(position, depth): &(Position, u8)| {
            let at = INDEX.locate(position);
            ListEntry { block: at.block, bit_in_block: pattern.bit_in_block(at), depth }
        };
        let list = encode_list(depths.iter().map(entry).collect(), &runtime).unwrap();
        let mut data = SparseData::default();
        data.add_bits(lines_size(&pattern) + 8 * LAYERS, &list);
        data.save(folder.path(), 2);
        assert_solves(&cache, &boards, 2);

        let unlisted = "5/45/435/4435/24325/512310".parse().unwrap();
        let solver = crate::admiral::Solver::new().cache_dir(folder.path()).tier(Tier::Complete);
        assert!(solver.solve(&unlisted).unwrap_err().is_damage());
    }
}
