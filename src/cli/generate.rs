//! `muster generate`.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantArray;

use super::{Engine, Finish, summary};
use crate::runtime::options::BriefHelp;
use crate::{CorpusFiles, Format, GenerateOptions, Judge, Result};

/// Make random boards with their true optima: a table, train and test splits, or contest tests
#[derive(clap::Args)]
#[command(brief = "Make random boards with their optima, or contest tests")]
#[command(after_help = "Examples:
  muster generate camelot -n 1000000 --knights 4 --seed 1 -o boards.csv
  muster generate admiral -n 10000 --balanced --solution --split train=0.9,test=0.1 -o corpus
  muster generate admiral -n 1000 --moves 25..30 --split hard --extends corpus -o hard
  muster generate admiral -n 50 --format hdu6171 -o tests")]
pub struct Arguments {
    #[command(flatten)]
    options: GenerateOptions,

    /// A judge's format makes a folder of NN.in and NN.ans [default: what the extension says, else csv]
    #[arg(long, help_heading = "Output", value_parser = any_format())]
    #[arg(brief = "csv, tsv, jsonl, parquet, or a judge's format")]
    format: Option<AnyFormat>,

    #[command(flatten)]
    files: CorpusFiles,
}

/// What `--format` names.
#[derive(Clone, Copy)]
pub enum AnyFormat {
    Rows(Format),
    Tests(Judge),
}

fn any_format() -> impl TypedValueParser<Value = AnyFormat> {
    let names = Format::VARIANTS
        .iter()
        .map(Format::to_string)
        .chain(Judge::VARIANTS.iter().map(Judge::to_string));
    PossibleValuesParser::new(names).try_map(|name| {
        name.parse().map(AnyFormat::Rows).or_else(|_| name.parse().map(AnyFormat::Tests))
    })
}

pub fn run(engine: &Engine, Arguments { options, format, files }: &Arguments) -> Result<Finish> {
    let mut files = files.clone();
    match *format {
        Some(AnyFormat::Rows(format)) => files.write.format = Some(format),
        Some(AnyFormat::Tests(judge)) => files.judge = Some(judge),
        None => {}
    }
    let summary = engine.watch(|| crate::generate_files(&engine.context, options, &files))?;
    summary::print(engine, &summary);
    Ok(Finish::Clean)
}
