//! The groups of a report, and their names in a chart.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use crate::ops::verify::Scores;
use crate::platform::text::printable;

/// The characters of a group's name that fit a legend.
pub const LONGEST_NAME: usize = 18;

type Group<'a> = (String, Cow<'a, Scores>);

/// The groups of `scores`, with the files of each of the `inputs` joined where they are parts of
/// one model's replies.
pub fn by_model<'a>(scores: &'a Scores, inputs: &[String]) -> Vec<Group<'a>> {
    let places: HashMap<_, _> = inputs.iter().map(Path::new).zip(0..).collect();
    let (mut files, mut others) = (vec![Vec::new(); inputs.len()], Vec::new());
    for (name, group) in scores.groups() {
        match Path::new(name).ancestors().find_map(|folder| places.get(folder)) {
            Some(&place) => files[place].push((Path::new(name), group)),
            None => others.push((name.clone(), Cow::Borrowed(group))),
        }
    }
    let joined = inputs.iter().zip(files).flat_map(|(input, files)| join(input.into(), &files));
    joined.chain(others).collect()
}

/// One group for a folder whose files answer different boards, and else those of each thing in it.
fn join<'a>(folder: PathBuf, files: &[(&Path, &'a Scores)]) -> Vec<Group<'a>> {
    let mut answered: HashMap<&str, usize> = HashMap::new();
    for board in files.iter().flat_map(|(_, scores)| scores.by_board.keys()) {
        *answered.entry(board).or_default() += 1;
    }
    // Shards of one model's replies share a few boards if the prompts had repeats.
    let repeats_others = |(_, scores): &(_, &Scores)| {
        let shared = scores.by_board.keys().filter(|board| answered[&***board] > 1).count();
        shared > 0 && 2 * shared >= scores.by_board.len()
    };
    if let [(_, first), rest @ ..] = files
        && !files.iter().any(repeats_others)
    {
        let mut sum = Cow::Borrowed(*first);
        rest.iter().for_each(|(_, scores)| sum.to_mut().add(scores));
        return vec![(folder.display().to_string(), sum)];
    }
    let mut children: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for &(path, scores) in files {
        let child = path.components().nth(folder.components().count());
        children.entry(child).or_default().push((path, scores));
    }
    let groups_of = |(child, files): (Option<_>, Vec<(&Path, &'a Scores)>)| match child {
        Some(child) => join(folder.join(child), &files),
        None => files
            .iter()
            .map(|&(path, scores)| (path.display().to_string(), Cow::Borrowed(scores)))
            .collect(),
    };
    children.into_iter().flat_map(groups_of).collect()
}

/// Names that fit a legend and all differ. If any is long, they lose the words that all have.
pub fn short_names(names: &[&str]) -> Vec<String> {
    let is_separator = |character: char| !character.is_alphanumeric();
    let is_common =
        |word: &str| names.iter().all(|name| name.split(is_separator).any(|other| other == word));
    let distinctive = |name: &str| {
        let mut kept = String::new();
        for piece in name.split_inclusive(is_separator) {
            if !is_common(piece.trim_end_matches(is_separator)) {
                kept.push_str(piece);
            } else if !kept.ends_with('…') {
                kept.truncate(kept.trim_end_matches(is_separator).len());
                kept.push('…');
            }
        }
        kept
    };
    let is_long = |name: &str| printable(name).chars().count() > LONGEST_NAME;
    let has_long_name = names.iter().any(|name| is_long(name));
    let shortened = |&name: &&str| {
        let kept = Some(distinctive(name)).filter(|kept| has_long_name && kept != "…");
        let characters: Vec<_> = printable(kept.as_deref().unwrap_or(name)).chars().collect();
        if characters.len() <= LONGEST_NAME {
            return String::from_iter(characters);
        }
        let (start, end) = (LONGEST_NAME / 2 - 1, characters.len() - LONGEST_NAME / 2);
        characters[..start].iter().chain(&['…']).chain(&characters[end..]).collect()
    };
    let short: Vec<_> = names.iter().map(shortened).collect();
    let unique = |(index, name): (usize, &String)| {
        let twins: Vec<_> = (0..names.len()).filter(|&other| short[other] == *name).collect();
        if twins.len() == 1 {
            return name.clone();
        }
        // Those that are still alike show where they first differ.
        let agree = |other: usize| {
            names[index].chars().zip(names[other].chars()).take_while(|(a, b)| a == b).count()
        };
        let same = twins.into_iter().filter(|&other| other != index).map(agree).max().unwrap_or(0);
        let rest = names[index].chars().skip(same.saturating_sub(4)).take(LONGEST_NAME - 1);
        printable(&['…'].into_iter().chain(rest).collect::<String>())
    };
    short.iter().enumerate().map(unique).collect()
}
