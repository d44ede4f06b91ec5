//! Which rows go to which output.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use crate::formats::Compression;
use crate::run::inputs::{InputFile, Setup};
use crate::run::shard::Fraction;
use crate::run::{Destination, Shard};
use crate::runtime::{Error, Result};

/// Among several inputs, a smaller one goes into one part whole.
const MIN_DIVIDED_BYTES: u64 = 1 << 20;

/// Consecutive rows of one input.
#[derive(Clone, Debug)]
pub struct Section {
    pub input: usize,
    /// The section has the records that end within this share of the input's rows.
    pub share: Range<Fraction>,
}

pub struct OutputPlan {
    /// In the order of the input.
    pub sections: Vec<Section>,
    /// The sections of each output.
    pub outputs: Vec<Range<usize>>,
}

impl OutputPlan {
    /// `inputs` are the numbers of those that this run reads.
    pub fn new(
        setup: &Setup<'_>,
        destination: Destination<'_>,
        inputs: Vec<usize>,
    ) -> Result<Self> {
        let (files, shard) = (&setup.listing.files, setup.files.shard.unwrap_or(Shard::WHOLE));
        let parts = setup.files.write.parts.unwrap_or(1);
        let share = if setup.listing.names_one_file { shard } else { Shard::WHOLE };
        let whole = |input| Section { input, share: Shard::WHOLE.fractions() };
        let outputs: Vec<Vec<Section>> = match (&inputs[..], destination) {
            (&[input], _) => {
                let shares = share.split(parts)?;
                let is_divided = shares[0].count() > 1;
                if files[input].version.is_none() && (is_divided || setup.files.shard.is_some()) {
                    return Err(Error::options(format!(
                        "{} cannot be divided, since its length is not known",
                        files[input].name()
                    ))
                    .with_cure("each of {shard} and {parts} needs a file as input"));
                }
                shares
                    .into_iter()
                    .map(|share| vec![Section { input, share: share.fractions() }])
                    .collect()
            }
            (_, Destination::Table { .. }) => vec![inputs.into_iter().map(whole).collect()],
            (_, Destination::Mirrored(_)) => {
                inputs.into_iter().map(|input| vec![whole(input)]).collect()
            }
            (_, Destination::Parts { .. }) => divide_into_parts(files, &inputs, parts.into()),
        };
        let mut plan = Self { sections: Vec::new(), outputs: Vec::new() };
        for sections in outputs {
            let first = plan.sections.len();
            plan.sections.extend(sections);
            plan.outputs.push(first..plan.sections.len());
        }
        Ok(plan)
    }

    /// The stored bytes of all the sections, unless one is a pipe.
    pub fn total_work(&self, files: &[InputFile]) -> Option<u64> {
        let work = |section: &Section| {
            let Range { start, end } = section.work(files[section.input].version?.length);
            Some(end - start)
        };
        self.sections.iter().map(work).sum()
    }
}

impl Section {
    /// Its share of an input of `length` stored bytes, for the progress bar.
    pub fn work(&self, length: u64) -> Range<u64> {
        self.share.start.of(&(0..length))..self.share.end.of(&(0..length))
    }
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
pub fn shards(setup: &Setup<'_>) -> Vec<u64> {
    let (listing, shard) = (&setup.listing, setup.files.shard.unwrap_or(Shard::WHOLE));
    if listing.names_one_file {
        vec![shard.number()]
    } else if setup.shared_output.is_some() {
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

/// The numbers of the inputs that `shard` reads, given the shard of each.
pub fn inputs_of(shards: &[u64], shard: Shard) -> Vec<usize> {
    (0..shards.len()).filter(|&input| shards[input] == shard.number()).collect()
}

/// Gives each part about as many bytes. Large files that can be read by position are divided.
fn divide_into_parts(files: &[InputFile], inputs: &[usize], count: u64) -> Vec<Vec<Section>> {
    let places = end_to_end(inputs.iter().map(|&input| &files[input]));
    let all = 0..places.last().map_or(0, |last| last.end);
    let edges: Vec<_> = (0..=count).map(|part| Fraction::new(part, count).of(&all)).collect();
    let part_at = |byte: u64| edges.partition_point(|&edge| edge <= byte) - 1;

    let mut parts = vec![Vec::new(); count as usize];
    for (&input, Range { start, end }) in inputs.iter().zip(places) {
        let file = &files[input];
        if file.length() < MIN_DIVIDED_BYTES || Compression::of_name(&file.relative).is_some() {
            parts[part_at(start.midpoint(end))]
                .push(Section { input, share: Shard::WHOLE.fractions() });
            continue;
        }
        let within_file = |edge: u64| Fraction::new(edge.clamp(start, end) - start, end - start);
        for part in part_at(start)..=part_at(end - 1) {
            parts[part].push(Section {
                input,
                share: within_file(edges[part])..within_file(edges[part + 1]),
            });
        }
    }
    parts
}
