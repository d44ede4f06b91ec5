//! `muster verify`.

use anyhow::{Result, bail};

use super::labelling::{self, Purpose};
use super::{Engine, Finish};
use crate::batch::tally::is_status;
use crate::batch::{Column, Layout, Monitor};
use crate::ops::Claims;
use crate::ops::verify::{Verifier, VerifyOptions};
use crate::puzzle::{MoveLimit, Puzzle};

const CLAIMS: [&str; 3] = ["solution", "moves", "status"];

/// Judge claimed solutions, counts and statuses, and give each row a reward
#[derive(clap::Args)]
#[command(after_help = "Examples:
  muster verify results.csv
  muster verify answers.jsonl --solution-column completion -o rewards.jsonl")]
pub struct Arguments {
    /// Judge this column's moves, and no column that is not named [default: `solution`]
    #[arg(long, value_name = "NAME|N")]
    solution_column: Option<Column>,

    /// Judge this column's counts, and no column that is not named [default: `moves`]
    #[arg(long, value_name = "NAME|N")]
    moves_column: Option<Column>,

    /// The claim too_difficult is true of boards that need more
    #[arg(long, value_name = "N|none", value_parser = labelling::parse_limit, default_value = "none")]
    max_moves: u32,

    #[command(flatten)]
    table: labelling::Arguments,
}

pub fn run(engine: &Engine, arguments: &Arguments) -> Result<Finish> {
    let (source, input) = arguments.table.open(engine)?;
    let columns = arguments.claim_columns(&input.layout, &*input.puzzle)?;
    let is_by_name = arguments.solution_column.is_none() && arguments.moves_column.is_none();
    if let Some(note) = doubt(&input.layout, columns).filter(|_| is_by_name) {
        engine
            .progress
            .note(&format!("{note}; --solution-column and --moves-column choose others"));
    }
    let reads = if is_by_name { &CLAIMS[..] } else { &[] };
    let options =
        VerifyOptions { max_moves: MoveLimit::AtMost(arguments.max_moves), ..Default::default() };
    let verifier = Verifier::new(input.puzzle.clone(), &options);
    let claims = Claims { solution: columns[0], moves: columns[1], status: columns[2] };
    let judged = columns
        .map(|column| column.map_or(String::new(), |column| (column + 1).to_string()))
        .join(",");
    let settings =
        [labelling::limit_setting(arguments.max_moves), ("judged columns".into(), judged)];
    let tally = arguments.table.run(
        engine,
        source,
        &input,
        (&verifier, claims, reads),
        Purpose::Verify,
        settings.into(),
    )?;
    Ok(Finish::clean_if(tally.verdicts.first().copied().unwrap_or(0) == tally.rows))
}

impl Arguments {
    /// Where the solution, the count and the status are.
    fn claim_columns(&self, layout: &Layout, puzzle: &dyn Puzzle) -> Result<[Option<usize>; 3]> {
        if layout.sample.is_empty() && layout.header.is_none() {
            return Ok([None; 3]);
        }
        let names = layout.header.as_deref();
        let find = |column: Option<Column>| {
            column.map(|column| column.find(names, layout.width)).transpose()
        };
        let usual = |name: &str| {
            find(
                Some(Column::Name(name.into()))
                    .filter(|_| !Column::matches(name, names).is_empty()),
            )
        };
        let columns = match (&self.solution_column, &self.moves_column, names) {
            (None, None, Some(_)) => [usual(CLAIMS[0])?, usual(CLAIMS[1])?, usual(CLAIMS[2])?],
            (None, None, None) => unnamed_results(layout, puzzle),
            (solution, moves, _) => [find(solution.clone())?, find(moves.clone())?, None],
        };
        if columns == [None; 3] {
            bail!(
                "there is no column named solution, moves or status; name the claims with --solution-column or --moves-column"
            );
        }
        Ok(columns)
    }
}

/// Which columns are judged, where the user might expect others.
fn doubt(layout: &Layout, columns: [Option<usize>; 3]) -> Option<String> {
    let Some(names) = layout.header.as_deref() else {
        let judged: Vec<_> = CLAIMS
            .iter()
            .zip(columns)
            .filter_map(|(name, column)| Some(format!("column {} as {name}", column? + 1)))
            .collect();
        return (!judged.is_empty()).then(|| format!("judging {}", judged.join(", ")));
    };
    let doubled = CLAIMS
        .iter()
        .find(|name| !Column::matches(&format!("{name}_2"), Some(names)).is_empty())?;
    Some(format!("judging the column {doubled}, and not {doubled}_2"))
}

/// The columns that `solve` adds to a file without a header, known by their status words.
fn unnamed_results(layout: &Layout, puzzle: &dyn Puzzle) -> [Option<usize>; 3] {
    let cells = |column: usize| layout.sample.iter().filter_map(move |row| row.get(column));
    let has_statuses = |&column: &usize| cells(column).all(|cell| is_status(cell));
    let Some(status) = (layout.board + 2..layout.width).rfind(has_statuses) else {
        return [None; 3];
    };
    let is_canonical = |column: usize| {
        layout.sample.iter().all(|row| {
            let mut canonical = Vec::new();
            row.get(layout.board).inspect(|board| puzzle.write_canonical(board, &mut canonical));
            row.get(column) == Some(&canonical)
        })
    };
    let is_solution = |&column: &usize| column < layout.width && !is_canonical(column);
    [Some(status + 1).filter(is_solution), Some(status - 1), Some(status)]
}
