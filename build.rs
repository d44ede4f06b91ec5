//! Builds the table of Admiral positions within 20 moves, which the program embeds so that it
//! answers the contest's question at once and without a cache.

#[allow(dead_code, reason = "the library uses the rest")]
#[path = "src/puzzles/admiral/grid.rs"]
mod grid;
#[path = "src/puzzles/admiral/near/layout.rs"]
mod layout;

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs, io};

use grid::{Position, mirror};
use layout::{
    BUCKETS, FREE_SLOT, KEY_SHIFT, REACH, SLOTS, SOLUTION_BYTES, bucket, hash, key, slot,
};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let compiler =
        Command::new(env::var_os("RUSTC").unwrap_or("rustc".into())).arg("--version").output()?;
    println!(
        "cargo::rustc-env=MUSTER_COMPILER={}",
        String::from_utf8_lossy(&compiler.stdout).trim()
    );
    println!("cargo::rustc-env=MUSTER_PROFILE={}", env::var("PROFILE").unwrap_or_default());

    let entries = search();
    let pilots = find_pilots(&entries);
    let mut slots = vec![FREE_SLOT; SLOTS];
    let mut solutions = vec![[[0; SOLUTION_BYTES]; 2]; SLOTS];
    for entry in &entries {
        let hash = hash(entry.key);
        let slot = slot(hash, pilots[bucket(hash)]);
        slots[slot] = (entry.key << KEY_SHIFT | u64::from(entry.depth)).to_le_bytes();
        solutions[slot] =
            entry.solutions.map(|moves| std::array::from_fn(|byte| moves.to_le_bytes()[byte]));
    }

    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let pilots: Vec<u8> = pilots.into_iter().flat_map(u16::to_le_bytes).collect();
    fs::write(folder.join("near-pilots"), pilots)?;
    fs::write(folder.join("near-slots"), slots.as_flattened())?;
    fs::write(folder.join("near-solutions"), solutions.as_flattened().as_flattened())
}

/// A position and its mirror image.
struct Entry {
    key: u64,
    depth: u8,
    /// The first optimal solution of the key, and that of its mirror image.
    solutions: [u64; 2],
}

/// Each legal direction, in order, with the cells that it leads to.
fn successors(cells: u64) -> impl Iterator<Item = (u8, u64)> {
    let position = Position::new(cells);
    let directions = (0..4).filter(move |direction| position.directions() >> direction & 1 == 1);
    directions.map(move |direction| (direction, position.step(direction).cells))
}

/// Finds the entry of `cells` in a layer that is sorted by key.
fn find(layer: &[Entry], cells: u64) -> Option<&Entry> {
    layer.binary_search_by_key(&key(cells), |entry| entry.key).ok().map(|index| &layer[index])
}

/// A breadth-first search. A move changes the depth by one, so only the layer before can recur.
fn search() -> Vec<Entry> {
    let goal = Entry { key: Position::CORE_GOAL.cells, depth: 0, solutions: [0; 2] };
    let mut layers = vec![Vec::new(), vec![goal]];
    for depth in 1..=REACH {
        let [.., before_last, last] = &layers[..] else { unreachable!("there are two layers") };
        let reached = last.iter().flat_map(|entry| successors(entry.key));
        let mut keys: Vec<_> = reached.map(|(_, cells)| key(cells)).collect();
        keys.sort_unstable();
        keys.dedup();
        keys.retain(|&key| find(before_last, key).is_none());

        let first_solution = |cells: u64| {
            let mut solutions = successors(cells).filter_map(|(direction, next)| {
                let entry = find(last, next)?;
                Some(entry.solutions[usize::from(next != entry.key)] << 2 | u64::from(direction))
            });
            solutions.next().expect("the position was reached from the last layer")
        };
        let entry = |key| Entry { key, depth, solutions: [key, mirror(key)].map(first_solution) };
        let layer = keys.into_iter().map(entry).collect();
        layers.push(layer);
    }
    layers.into_iter().flatten().collect()
}

/// Finds each bucket's pilot, the fullest buckets first, while free slots are plentiful.
fn find_pilots(entries: &[Entry]) -> Vec<u16> {
    let mut buckets = vec![Vec::new(); BUCKETS];
    for hash in entries.iter().map(|entry| hash(entry.key)) {
        buckets[bucket(hash)].push(hash);
    }
    let mut order: Vec<usize> = (0..BUCKETS).collect();
    order.sort_by_key(|&index| std::cmp::Reverse(buckets[index].len()));

    let mut pilots = vec![0; BUCKETS];
    let mut is_taken = vec![false; SLOTS];
    let mut wanted = Vec::new();
    for index in order {
        let fits = |&pilot: &u16| {
            wanted.clear();
            buckets[index].iter().all(|&hash| {
                let slot = slot(hash, pilot);
                let is_free = !is_taken[slot] && !wanted.contains(&slot);
                wanted.push(slot);
                is_free
            })
        };
        pilots[index] = (0..=u16::MAX).find(fits).expect("the table has room to spare");
        wanted.iter().for_each(|&slot| is_taken[slot] = true);
    }
    pilots
}
