//! Which rows go to which output, and what the outputs in a folder are called.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;

use crate::dataset::input::{InputFile, Setup};
use crate::dataset::paths::shown;
use crate::dataset::shard::Fraction;
use crate::dataset::{Destination, Shard, WriteOptions};
use crate::formats::{Compression, Format};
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

pub struct Plan {
    /// In the order of the input.
    pub sections: Vec<Section>,
    /// The sections of each output.
    pub outputs: Vec<Range<usize>>,
}

impl Plan {
    pub fn new(setup: &Setup<'_>, destination: Destination<'_>) -> Result<Self> {
        let (files, shard) = (&setup.listing.files, setup.files.shard.unwrap_or(Shard::WHOLE));
        let parts = setup.files.write.parts.unwrap_or(1);
        let (inputs, share) = match setup.listing.is_one_file {
            true => (vec![0], shard),
            false => (files_of_shard(files, shard), Shard::WHOLE),
        };
        let whole = |input| Section { input, share: Shard::WHOLE.fractions() };
        let outputs: Vec<Vec<Section>> = match (&inputs[..], destination) {
            (&[input], _) => {
                let shares = share.split(parts)?;
                let is_divided = shares[0].count() > 1;
                if files[input].stamp.is_none() && (is_divided || setup.files.shard.is_some()) {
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
            (_, Destination::Folder(_)) => {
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
            let Range { start, end } = section.work(files[section.input].stamp?.length);
            Some(end - start)
        };
        self.sections.iter().map(work).sum()
    }

    /// The path of each output within the output folder.
    pub fn names_in_folder(&self, setup: &Setup<'_>) -> Result<Vec<PathBuf>> {
        let (write, shard) = (setup.files.write, setup.files.shard.unwrap_or(Shard::WHOLE));
        if let Some((file_type, _)) = setup.shared_output {
            return Ok(shard
                .split(write.parts.unwrap_or(1))?
                .into_iter()
                .map(|part| file_type.part_name(part))
                .collect());
        }
        if setup.listing.is_one_file && shard != Shard::WHOLE {
            return Err(Error::options(
                "the shards of one file would all have its name in the folder",
            )
            .with_cure("add {parts=1}, which numbers them"));
        }
        // Over all the inputs, since other shards write into the same folder.
        let mut taken = HashMap::new();
        for file in &setup.listing.files {
            if file.path.is_none() {
                return Err(Error::options("standard input has no name to give its result")
                    .with_cure("name an output file, or add {parts=1}"));
            }
            let name = result_name(file, write);
            if let Some(other) = taken.insert(name.clone(), file) {
                return Err(Error::options(format!(
                    "{} and {} would both be written to {}",
                    other.name(),
                    file.name(),
                    shown(&name)
                ))
                .with_cure("give the folder that holds both, or use {parts}"));
            }
        }
        Ok(self
            .sections
            .iter()
            .map(|section| result_name(&setup.listing.files[section.input], write))
            .collect())
    }
}

impl Section {
    /// Its share of an input of `length` stored bytes, for the progress bar.
    pub fn work(&self, length: u64) -> Range<u64> {
        self.share.start.of(&(0..length))..self.share.end.of(&(0..length))
    }
}

/// The input's own path, with the extensions that the options ask for.
fn result_name(input: &InputFile, write: WriteOptions) -> PathBuf {
    if write.format.is_none() && write.compress.is_none() {
        return input.relative.clone();
    }
    let mut name = Compression::strip(&input.relative);
    if let Some(format) = write.format {
        let extension = name.extension().unwrap_or_default().to_ascii_lowercase();
        if Format::of_name(&name).is_some() || extension == "txt" || extension == "json" {
            name.set_extension("");
        }
        name.as_mut_os_string().push(format!(".{format}"));
    }
    let compression = write.compress.or(Compression::of_name(&input.relative));
    if let Some(compression) =
        compression.filter(|_| Format::of_name(&name) != Some(Format::Parquet))
    {
        name.as_mut_os_string().push(format!(".{}", compression.extension()));
    }
    name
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

/// The files whose middles lie in the shard's share of all the bytes.
fn files_of_shard(files: &[InputFile], shard: Shard) -> Vec<usize> {
    let places = end_to_end(files.iter());
    let share = shard.of(0..places.last().map_or(0, |last| last.end));
    (0..files.len())
        .filter(|&file| share.contains(&places[file].start.midpoint(places[file].end)))
        .collect()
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
