//! The groups of a report, and their names in a chart.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use crate::ops::grade::Scores;
use crate::platform::text::printable;

/// The characters of a group's name that fit a legend.
pub const LONGEST_NAME: usize = 24;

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

/// Names that fit a legend and all differ. A long one keeps the words that tell it from the others.
pub fn short_names(names: &[&str]) -> Vec<String> {
    // A value of `model` may be any text, and only so much of it is compared.
    let start = |name: &&str| printable(&String::from_iter(name.chars().take(400)));
    let names: Vec<_> = names.iter().map(start).collect();
    let words = |name: &'_ str| {
        let parts = name
            .rsplit_once('.')
            .filter(|(_, extension)| extension.starts_with(char::is_alphabetic));
        let name = parts.map_or(name, |(stem, _)| stem);
        name.split(['/', '\\', '-', '_', ' ', '=']).map(String::from).collect::<Vec<_>>()
    };
    let shortened = |name: &String| {
        if name.chars().count() <= LONGEST_NAME {
            return name.clone();
        }
        let own = words(name);
        let first_that_lacks =
            |other: &String| own.iter().position(|word| !words(other).contains(word));
        let places: BTreeSet<_> = names.iter().filter_map(first_that_lacks).collect();
        let mut kept: Vec<_> = places.iter().map(|&place| own[place].clone()).collect();
        if kept.is_empty() {
            kept.push(name.clone());
        }
        // The longest word gives way first.
        while kept.join(" ").chars().count() > LONGEST_NAME {
            let longest =
                kept.iter_mut().max_by_key(|word| word.chars().count()).expect("there is a word");
            let mut characters: Vec<_> =
                longest.chars().filter(|&character| character != '…').collect();
            characters.remove(characters.len() / 2);
            characters.insert(characters.len() / 2, '…');
            *longest = String::from_iter(characters);
        }
        kept.join(" ")
    };
    let short: Vec<_> = names.iter().map(shortened).collect();
    let unique = |(index, name): (usize, &String)| {
        let has_twin = short.iter().filter(|&other| other == name).count() > 1;
        if has_twin { format!("{}: {name}", index + 1) } else { name.clone() }
    };
    short.iter().enumerate().map(unique).collect()
}
