use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::file::{TableFile, TableWriter};
use super::index::INDEX;
use super::links::Links;
use super::pattern::{Merge, Pattern};
use super::*;
use crate::admiral::grid;
use crate::platform::kernel::set_bits;

#[test]
fn coordinates_name_each_position_or_its_mirror_image() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut at = Position::CORE_GOAL;
    for _ in 0..200_000 {
        let directions: Vec<_> = set_bits(at.directions().into()).collect();
        at = at.step(directions[rng.usize(..directions.len())] as u8);
        let Coordinates { block, light, heavy } = INDEX.locate(at);
        let named = INDEX.blocks[block as usize]
            .position(&INDEX.light_orders[light as usize], &INDEX.heavy_orders[heavy as usize]);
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
    let (mut depths, mut queue) = (HashMap::new(), VecDeque::from([(Position::CORE_GOAL, 0)]));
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
    let links = Links::new();
    // The light ships select the bit in one, and the heavy ships in the other.
    for (merge, orders) in [(Merge([0, 1, 2, 3, 4, 4]), 1260), (Merge([0, 1, 1, 1, 4, 5]), 126)] {
        const REACH: u8 = 21;
        let (pattern, expected) = (Pattern::new(merge), plain_search(merge, REACH));
        let mut tables = Kernel::available().into_iter().map(|kernel| {
            let layers: Vec<_> = (0..99).map(|_| AtomicU64::new(0)).collect();
            let count = |found: builder::Found<'_>| {
                let images = if found.block.is_symmetric() { 1 } else { 2 };
                layers[found.depth as usize].fetch_add(images * u64::from(found.count), Relaxed);
            };
            let table = builder::build(&pattern, &links, kernel, &count).unwrap().to_vec();
            (table, layers.into_iter().map(AtomicU64::into_inner).collect::<Vec<_>>())
        });
        let (table, layers) = tables.next().unwrap();
        assert!(tables.all(|other| other.0 == table));
        assert_eq!(layers.iter().sum::<u64>(), 19 * 48_620 * orders);

        let mut counted = [0; REACH as usize + 1];
        for &(at, depth) in expected.values() {
            let bit = pattern.bit(INDEX.locate(at));
            assert_eq!(table[bit as usize / 8] >> (bit % 8) & 1, depth >> 1 & 1);
            counted[depth as usize] += 1;
        }
        assert_eq!(layers[..counted.len()], counted);
    }
}

#[test]
fn any_damage_to_a_file_is_noticed() {
    let mut rng = fastrand::Rng::with_seed(2);
    let data: Vec<u8> = (0..200_000).map(|_| rng.u8(..)).collect();
    let mut writer = TableWriter::new(Vec::new());
    data.chunks(70_001).for_each(|part| writer.append(part).unwrap());
    let sound = writer.finish(Tier::Small).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let read = |bytes: &[u8], tier| {
        let path = folder.path().join("table");
        std::fs::write(&path, bytes).unwrap();
        TableFile::open(&path, tier).and_then(|file| file.bytes(0..data.len()).map(<[u8]>::to_vec))
    };
    assert_eq!(read(&sound, Tier::Small).unwrap(), data);
    assert!(read(&sound, Tier::Large).unwrap_err().is_damage());
    for place in (0..sound.len()).step_by(9973).chain(data.len()..sound.len()) {
        let mut flipped = sound.clone();
        flipped[place] ^= 1 << rng.u8(..8);
        assert!(read(&flipped, Tier::Small).unwrap_err().is_damage(), "byte {place}");
        assert!(read(&sound[..place], Tier::Small).unwrap_err().is_damage(), "length {place}");
    }
}
