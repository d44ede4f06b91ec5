//! What a report holds: a series for all rows, and one for each group of them.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use itertools::Itertools;

use super::statistics::{Difference, Series};
use crate::ops::grade::{RewardKind, Scores};

/// What a run did, which its scores do not say.
#[derive(Debug, Default)]
pub(crate) struct Subject {
    pub reward: RewardKind,
    /// Each kind of claim that was judged, with its column.
    pub judged: Vec<(&'static str, String)>,
    /// The files and folders that were named, if groups may be files. Theirs come first.
    pub inputs: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct Report {
    /// All the rows together.
    pub all: Series,
    pub groups: Vec<(String, Series)>,
    /// If there are two groups, and they share a board.
    pub(super) difference: Option<Difference>,
    pub(super) subject: Subject,
}

impl Report {
    pub fn new(scores: &Scores, subject: Subject) -> Self {
        let groups = by_model(scores, &subject.inputs);
        let difference = match &groups[..] {
            [(_, first), (_, second)] => Difference::between(first, second),
            _ => None,
        };
        let mut all = Series::new(scores);
        if groups.len() > 1 {
            all.k_values = None;
        }
        let groups = groups.into_iter().map(|(name, group)| (name, Series::new(&group))).collect();
        Self { all, groups, difference, subject }
    }

    pub fn compares_groups(&self) -> bool {
        self.groups.len() > 1
    }

    /// The paired difference of two groups, in words.
    pub fn difference(&self) -> Option<String> {
        let difference = self.difference?.describe();
        Some(format!("{} minus {}: {difference}", self.groups[0].0, self.groups[1].0))
    }

    /// The columns that were judged, in words.
    pub(super) fn judged(&self) -> String {
        format!("Judged: {}", self.subject.judged.iter().map(|(_, column)| column).join(", "))
    }
}

type Group<'a> = (String, Cow<'a, Scores>);

/// The groups of `scores`, with the files of each of the `inputs` joined where they are parts of
/// one model's replies.
fn by_model<'a>(scores: &'a Scores, inputs: &[String]) -> Vec<Group<'a>> {
    let places: HashMap<_, _> = inputs.iter().map(Path::new).zip(0..).collect();
    let (mut files, mut others) = (vec![Vec::new(); inputs.len()], Vec::new());
    for (name, group) in scores.groups() {
        match Path::new(name).ancestors().find_map(|folder| places.get(folder)) {
            Some(&place) => files[place].push((Path::new(name), group)),
            None => others.push((name.clone(), Cow::Borrowed(group))),
        }
    }
    let joined = inputs.iter().zip(files).flat_map(|(input, files)| join(Path::new(input), &files));
    joined.chain(others).collect()
}

/// One group for a folder whose files answer different boards, and else those of each thing in it.
fn join<'a>(folder: &Path, files: &[(&Path, &'a Scores)]) -> Vec<Group<'a>> {
    let answered = files.iter().flat_map(|(_, scores)| scores.by_board.keys()).counts();
    // Shards of one model's replies share a few boards if the prompts had repeats.
    let repeats_others = |(_, scores): &(_, &Scores)| {
        let shared = scores.by_board.keys().filter(|board| answered[board] > 1).count();
        shared > 0 && 2 * shared >= scores.by_board.len()
    };
    if let [(_, first), rest @ ..] = files
        && !files.iter().any(repeats_others)
    {
        let mut sum = Cow::Borrowed(*first);
        rest.iter().for_each(|(_, scores)| sum.to_mut().add(scores));
        return vec![(folder.display().to_string(), sum)];
    }
    let (mut groups, mut children) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for &(path, scores) in files {
        match path.components().nth(folder.components().count()) {
            Some(child) => children.entry(child).or_default().push((path, scores)),
            None => groups.push((path.display().to_string(), Cow::Borrowed(scores))),
        }
    }
    groups
        .extend(children.into_iter().flat_map(|(child, files)| join(&folder.join(child), &files)));
    groups
}
