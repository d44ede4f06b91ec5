//! Joins the columns of several inputs by name into those of one table.

use std::collections::HashMap;
use std::hash::Hash;

use crate::formats::columns::{Columns, bare_name};
use crate::formats::{MAX_COLUMNS, folded};

/// The columns of a table that inputs are joined into. An input costs time only for its own.
pub struct JoinedColumns {
    pub columns: Columns,
    /// The columns that have each name, in order.
    by_name: HashMap<Vec<u8>, Vec<usize>>,
    by_folded_name: HashMap<String, Vec<usize>>,
}

/// Where the columns of one input go.
pub struct Matched {
    /// For each of them, its place in the table, if it has one.
    pub places: Vec<Option<usize>>,
    /// Whether all were matched in their own case, so that no later column can be a better match.
    pub is_exact: bool,
}

impl JoinedColumns {
    pub fn new(columns: Columns) -> Self {
        let mut joined = Self { columns, by_name: HashMap::new(), by_folded_name: HashMap::new() };
        joined.index_from(0);
        joined
    }

    fn index_from(&mut self, first: usize) {
        for (place, name) in self.columns.names.iter().flatten().enumerate().skip(first) {
            self.by_name.entry(bare_name(name).into()).or_default().push(place);
            self.by_folded_name.entry(folded(name)).or_default().push(place);
        }
    }

    /// Adds the columns of `input` that the table lacks, or says why the two cannot be joined.
    pub fn join(&mut self, input: &Columns) -> Result<Matched, String> {
        let (mut matched, old_width) = (self.find(input)?, self.columns.width);
        for (place, name) in matched.places.iter_mut().zip(input.names.iter().flatten()) {
            if place.is_none() {
                *place = Some(self.columns.width);
                self.columns.push(name.clone());
            }
        }
        if self.columns.width > MAX_COLUMNS {
            return Err(format!("together they have more than {MAX_COLUMNS}, which is the limit"));
        }
        self.index_from(old_width);
        Ok(matched)
    }

    /// A name in the same case is matched first. Columns that share a name are matched in order.
    pub fn find(&self, input: &Columns) -> Result<Matched, String> {
        let table = &self.columns;
        let names = match (&table.names, &input.names) {
            _ if table.width == input.width && table.names == input.names => {
                let places = (0..table.width).map(Some).collect();
                return Ok(Matched { places, is_exact: true });
            }
            (None, None) => {
                let (found, wanted) = (input.width, table.width);
                return Err(format!("it has no header, and {found} columns instead of {wanted}"));
            }
            (None, Some(_)) => return Err("only one of them has a header".into()),
            (Some(_), None) => return Err("it has no header".into()),
            (Some(_), Some(names)) => names,
        };
        let (mut places, mut is_taken) = (vec![None; names.len()], vec![false; table.width]);
        let own_names = names.iter().map(|name| bare_name(name).to_vec());
        assign(&self.by_name, own_names, &mut places, &mut is_taken);
        let is_exact = !places.contains(&None) || {
            let folded_names = names.iter().map(|name| folded(name));
            assign(&self.by_folded_name, folded_names, &mut places, &mut is_taken) == 0
        };
        Ok(Matched { places, is_exact })
    }
}

/// Gives each of `names` that has no place the first free column of that name. Returns how many.
fn assign<Name: Hash + Eq>(
    columns: &HashMap<Name, Vec<usize>>,
    names: impl Iterator<Item = Name>,
    places: &mut [Option<usize>],
    is_taken: &mut [bool],
) -> usize {
    // For a name that several columns share, by the first of them: those not yet tried.
    let mut untried = HashMap::new();
    let mut count = 0;
    for (name, place) in names.zip(places).filter(|(_, place)| place.is_none()) {
        let is_free = |column: &usize| !is_taken[*column];
        *place = match columns.get(&name).map_or(&[][..], Vec::as_slice) {
            [] => None,
            [only] => Some(*only).filter(is_free),
            shared => untried.entry(shared[0]).or_insert(shared.iter().copied()).find(is_free),
        };
        if let Some(column) = *place {
            is_taken[column] = true;
            count += 1;
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_matched_in_their_own_case_first_and_in_order() {
        let columns = |names: &str| Columns::named(names.split(',').map(Vec::from).collect());
        let mut table = JoinedColumns::new(columns("Note,x,x"));
        let mut join = |names| {
            let Matched { places, is_exact } = table.join(&columns(names)).unwrap();
            (places.into_iter().flatten().collect::<Vec<_>>(), is_exact)
        };
        assert_eq!(join("x,note"), (vec![1, 0], false));
        assert_eq!(join("note,Note,x,x,x"), (vec![3, 0, 1, 2, 4], true));
        assert_eq!(join("X,note,x"), (vec![2, 3, 1], false));
    }
}
