//! Which rows go to which output.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use crate::formats::Compression;
use crate::run::{Destination, InputFile, Run, Shard, scale};
use crate::runtime::{Error, Result};

/// Among several inputs, a smaller one goes into one part whole.
const MIN_DIVIDED_BYTES: u64 = 1 << 20;

/// Consecutive rows of one input: the records that end within `part` of `0..out_of`.
#[derive(Clone, Debug)]
pub struct Section {
    pub input: usize,
    pub part: Range<u64>,
    out_of: u64,
}

impl Section {
    fn new(input: usize, shard: Shard) -> Self {
        Self { input, part: shard.number() - 1..shard.number(), out_of: shard.count() }
    }

    pub fn is_whole(&self) -> bool {
        self.part == (0..self.out_of)
    }

    /// Its share of all the input's offsets or bytes.
    pub fn of(&self, whole: Range<u64>) -> Range<u64> {
        scale(self.part.clone(), self.out_of, whole)
    }
}

/// The sections of each output, in order. `inputs` are the numbers of those that this run reads.
pub fn sections(run: &Run<'_>, inputs: &[usize]) -> Result<Vec<Vec<Section>>> {
    let (files, shard) = (&run.listing.files, run.files.shard);
    let parts = run.files.write.parts.unwrap_or(1);
    let whole = inputs.iter().map(|&input| Section::new(input, Shard::WHOLE));
    Ok(match (inputs, run.destination) {
        (&[input], _) => {
            let own = if run.listing.names_one_file { shard } else { None };
            let shares = own.unwrap_or(Shard::WHOLE).split(parts)?;
            if files[input].version.is_none() && (parts > 1 || shard.is_some()) {
                let name = files[input].name();
                let cause = format!("{name} cannot be divided, since its length is not known");
                let cure = "each of {shard} and {parts} needs a file as input";
                return Err(Error::options(cause).with_cure(cure));
            }
            shares.into_iter().map(|share| vec![Section::new(input, share)]).collect()
        }
        (_, Destination::Table { .. }) => vec![whole.collect()],
        (_, Destination::Mirrored(_)) => whole.map(|section| vec![section]).collect(),
        (_, Destination::Parts { .. }) => divide_into_parts(files, inputs, parts.into()),
    })
}

/// The stored bytes of all the sections, unless one is a pipe.
pub fn total_work(sections: &[Vec<Section>], files: &[InputFile]) -> Option<u64> {
    let work = |section: &Section| {
        let bytes = section.of(0..files[section.input].version?.length);
        Some(bytes.end - bytes.start)
    };
    sections.iter().flatten().map(work).sum()
}

/// The place of each file if all were laid end to end. Even an empty one takes up room.
fn end_to_end<'a>(files: impl Iterator<Item = &'a InputFile>) -> Vec<Range<u64>> {
    let mut end = 0;
    let place = |file: &InputFile| {
        let start = end;
        end += file.length() + 1;
        start..end
    };
    files.map(place).collect()
}

/// The number of each input's shard.
pub fn shards(run: &Run<'_>) -> Vec<u64> {
    let (listing, shard) = (&run.listing, run.files.shard.unwrap_or(Shard::WHOLE));
    if listing.names_one_file {
        vec![shard.number()]
    } else if run.shared_output.is_some() {
        consecutive_shards(&listing.files, shard.count())
    } else {
        balanced_shards(&listing.files, shard.count())
    }
}

/// In order of path, each file goes to the shard with the fewest bytes so far. So the shards
/// share a night's new files, even if those sort together.
fn balanced_shards(files: &[InputFile], count: u64) -> Vec<u64> {
    let mut order = Vec::from_iter(0..files.len());
    order.sort_by_key(|&input| &files[input].path);
    let mut loads: BinaryHeap<_> =
        (1..=count).take(files.len()).map(|shard| Reverse((0, shard))).collect();
    let mut shards = vec![0; files.len()];
    for input in order {
        let Reverse((bytes, shard)) = &mut *loads.peek_mut().expect("there is a shard");
        *bytes += files[input].length();
        shards[input] = *shard;
    }
    shards
}

/// Each file goes to the shard whose share of all the bytes has the file's middle. So the shards'
/// rows, one after another, are those of the whole table.
fn consecutive_shards(files: &[InputFile], count: u64) -> Vec<u64> {
    let places = end_to_end(files.iter());
    let total = places.last().map_or(0, |last| last.end);
    let shard_at = |byte: u64| ((u128::from(byte) + 1) * u128::from(count)).div_ceil(total.into());
    places.iter().map(|place| shard_at(place.start.midpoint(place.end)) as u64).collect()
}

/// Gives each part about as many bytes. Large files that can be read by position are divided.
fn divide_into_parts(files: &[InputFile], inputs: &[usize], count: u64) -> Vec<Vec<Section>> {
    let places = end_to_end(inputs.iter().map(|&input| &files[input]));
    let all = 0..places.last().map_or(0, |last| last.end);
    let edges: Vec<_> = (0..=count).map(|part| scale(0..part, count, all.clone()).end).collect();
    let part_at = |byte: u64| edges.partition_point(|&edge| edge <= byte) - 1;

    let mut parts = vec![Vec::new(); count as usize];
    for (&input, Range { start, end }) in inputs.iter().zip(places) {
        let file = &files[input];
        if file.length() < MIN_DIVIDED_BYTES || Compression::of_name(&file.relative).is_some() {
            parts[part_at(start.midpoint(end))].push(Section::new(input, Shard::WHOLE));
            continue;
        }
        let within_file = |edge: usize| edges[edge].clamp(start, end) - start;
        let first = part_at(start);
        for (number, sections) in (first..).zip(&mut parts[first..=part_at(end - 1)]) {
            let part = within_file(number)..within_file(number + 1);
            sections.push(Section { input, part, out_of: end - start });
        }
    }
    parts
}
