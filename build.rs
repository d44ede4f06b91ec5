//! Builds the table of Admiral positions within 20 moves, which the program embeds so that it
//! answers the contest's question at once and without a cache.

#[path = "src/admiral/grid.rs"]
mod grid;
#[path = "src/admiral/near/layout.rs"]
mod layout;

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs, io};

use grid::{Position, mirror};
use layout::{BUCKETS, KEY_SHIFT, REACH, SLOTS, WAYS_DOWN, bucket, hash, key, slot};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let compiler =
        Command::new(env::var_os("RUSTC").unwrap_or("rustc".into())).arg("--version").output()?;
    println!(
        "cargo::rustc-env=MUSTER_COMPILER={}",
        String::from_utf8_lossy(&compiler.stdout).trim()
    );

    let (pilots, slots) = place(&entries());
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(folder.join("near-pilots"), pilots.as_flattened())?;
    fs::write(folder.join("near-slots"), slots.as_flattened())
}

fn directions(position: Position) -> impl Iterator<Item = u8> {
    (0..4).filter(move |direction| position.directions() >> direction & 1 == 1)
}

/// A breadth-first search. Moves change the depth by one, so only the layer before can recur.
fn entries() -> Vec<u64> {
    let (mut previous, mut layer) = (Vec::new(), vec![Position::CORE_GOAL.cells]);
    let mut entries = Vec::new();
    for depth in 0..=REACH {
        let mut next = Vec::new();
        for &cells in &layer {
            let ways = [cells, mirror(cells)].map(Position::new).map(|position| {
                let downhill = |&direction: &u8| {
                    previous.binary_search(&key(position.step(direction).cells)).is_ok()
                };
                directions(position).find(downhill).unwrap_or(0)
            });
            let way = WAYS_DOWN
                .iter()
                .position(|&case| case == ways)
                .expect("both go up or both go down");
            entries.push((cells << KEY_SHIFT) + u64::from(depth) * 6 + way as u64);
            if depth < REACH {
                let position = Position::new(cells);
                next.extend(
                    directions(position).map(|direction| key(position.step(direction).cells)),
                );
            }
        }
        next.sort_unstable();
        next.dedup();
        next.retain(|cells| previous.binary_search(cells).is_err());
        (previous, layer) = (layer, next);
    }
    entries
}

/// Finds each bucket's pilot, the fullest buckets first, while free slots are plentiful.
fn place(entries: &[u64]) -> (Vec<[u8; 2]>, Vec<[u8; 8]>) {
    let mut buckets = vec![Vec::new(); BUCKETS];
    for &entry in entries {
        buckets[bucket(hash(entry >> KEY_SHIFT))].push(entry);
    }
    let mut order: Vec<usize> = (0..BUCKETS).collect();
    order.sort_by_key(|&index| std::cmp::Reverse(buckets[index].len()));

    // No position has all bits set, so that marks a free slot.
    const FREE: [u8; 8] = [u8::MAX; 8];
    let (mut pilots, mut slots) = (vec![[0; 2]; BUCKETS], vec![FREE; SLOTS]);
    let mut wanted = Vec::new();
    for index in order {
        let fits = |&pilot: &u16| {
            wanted.clear();
            buckets[index].iter().all(|entry| {
                let slot = slot(hash(entry >> KEY_SHIFT), pilot);
                let free = slots[slot] == FREE && !wanted.contains(&slot);
                wanted.push(slot);
                free
            })
        };
        pilots[index] =
            (0..=u16::MAX).find(fits).expect("the table has room to spare").to_le_bytes();
        for (&slot, entry) in wanted.iter().zip(&buckets[index]) {
            slots[slot] = entry.to_le_bytes();
        }
    }
    (pilots, slots)
}
