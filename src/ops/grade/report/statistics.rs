//! What a report holds: accuracy with its interval and pass@k, for all rows and for each group of
//! them, and the difference between two groups.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::iter::repeat_n;
use std::path::Path;

use itertools::Itertools;

use crate::ops::grade::verdict::RewardKind;
use crate::ops::scores::{Samples, Scores, VerdictCounts};
use crate::ops::{Difficulty, Verdict};
use crate::report::counted;

/// 95% of a normal distribution lies within this many standard deviations of its mean.
const Z_95: f64 = 1.959_963_984_540_054;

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
        // A run that has resumed from a checkpoint without groups gets none, not partial ones.
        let grouped: u64 = scores.by_group.values().map(|group| group.overall.judged()).sum();
        let is_whole = grouped == scores.overall.judged();
        let groups = if is_whole { by_model(scores, &subject.inputs) } else { Vec::new() };
        let pair = groups.iter().map(|(_, scores)| scores).collect_tuple();
        let difference = pair.and_then(|(first, second)| Difference::between(first, second));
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
        Some(self.difference?.describe(&self.groups[0].0, &self.groups[1].0))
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
    for (name, group) in &scores.by_group {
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
    let within = children.into_iter().flat_map(|(child, files)| join(&folder.join(child), &files));
    groups.into_iter().chain(within).collect()
}

/// Some rows with valid boards, such as those of one optimum.
#[derive(Clone, Debug, Default)]
pub(crate) struct Figures {
    pub(super) counts: VerdictCounts,
    /// How many boards have each number of rows and of correct rows. It is empty if the run did not
    /// count boards.
    results: BTreeMap<(u64, u64), u64>,
}

impl Figures {
    fn count(&mut self, result: (u64, u64), boards: u64) {
        *self.results.entry(result).or_default() += boards;
    }

    pub fn rows(&self) -> u64 {
        self.counts.judged()
    }

    /// The number of distinct boards.
    pub(super) fn boards(&self) -> u64 {
        self.results.values().sum()
    }

    /// The share of the rows that have this verdict; `None` if there are no rows.
    pub fn share(&self, verdict: Verdict) -> Option<f64> {
        (self.rows() > 0).then(|| self.counts.count(verdict) as f64 / self.rows() as f64)
    }

    /// Sums a function of each board's rows and correct rows.
    fn sum_over_boards(&self, value: impl Fn(f64, f64) -> f64) -> f64 {
        let of_board = |&(rows, correct): &(u64, u64)| value(rows as f64, correct as f64);
        self.results.iter().map(|(result, &boards)| boards as f64 * of_board(result)).sum()
    }

    /// The ends of Wilson's 95% interval for the share correct. It is `None` unless the run counted
    /// boards, because it would be too narrow if they repeat.
    pub fn interval(&self) -> Option<(f64, f64)> {
        let share = self.share(Verdict::Correct)?;
        let weight = Z_95 * Z_95 / self.effective_rows(share);
        let centre = (share + weight / 2.0) / (1.0 + weight);
        let radius = (weight * (share * (1.0 - share) + weight / 4.0)).sqrt() / (1.0 + weight);
        let low = if share == 0.0 { 0.0 } else { centre - radius };
        let high = if share == 1.0 { 1.0 } else { centre + radius };
        (self.boards() > 0).then_some((low, high))
    }

    /// The number of independent rows that would measure `share` as well as these do. Answers to
    /// one board tend to be right or wrong together, so the variance is taken between boards.
    fn effective_rows(&self, share: f64) -> f64 {
        let (rows, boards) = (self.rows() as f64, self.boards() as f64);
        let if_answers_agree = rows * rows / self.sum_over_boards(|rows, _| rows * rows);
        if boards == 1.0 || share == 0.0 || share == 1.0 {
            return if_answers_agree;
        }
        let squares = self.sum_over_boards(|rows, correct| (correct - share * rows).powi(2));
        let variance = squares / (rows * rows) * boards / (boards - 1.0);
        (share * (1.0 - share) / variance).max(if_answers_agree).min(rows)
    }

    /// The fewest rows that any board has.
    fn fewest_samples(&self) -> u64 {
        self.results.first_key_value().map_or(0, |(&(rows, _), _)| rows)
    }

    /// The chance that one or more of `k` answers to a board are correct, averaged over the boards.
    /// It is `None` if some board has fewer rows, since leaving that board out would bias it.
    ///
    /// With `c` correct rows out of `n`, the unbiased estimate is `1 - C(n - c, k) / C(n, k)`.
    pub fn pass_at(&self, k: u64) -> Option<f64> {
        let estimate = |rows: f64, correct: f64| {
            let chance_of_miss = |drawn: u64| (1.0 - correct / (rows - drawn as f64)).max(0.0);
            1.0 - (0..k).map(chance_of_miss).product::<f64>()
        };
        (k <= self.fewest_samples()).then(|| self.sum_over_boards(estimate) / self.boards() as f64)
    }

    /// The usual values of k, up to the number of rows that the median board has.
    fn k_values(&self) -> Vec<u64> {
        /// Papers quote pass@k for these, besides the powers of two.
        const CUSTOMARY: [u64; 3] = [5, 10, 100];
        let rows = self.results.iter().map(|(&(rows, _), &boards)| repeat_n(rows, boards as usize));
        let largest = match rows.flatten().nth(self.boards() as usize / 2) {
            Some(median) if self.boards() < self.rows() => median.max(2),
            _ => return Vec::new(),
        };
        let powers = (0..u64::BITS).map(|exponent| 1 << exponent);
        let candidates = powers.chain(CUSTOMARY).chain([self.fewest_samples(), largest]);
        candidates.filter(|&k| k <= largest).sorted().dedup().collect()
    }
}

/// The figures of one group of rows, such as a model's: overall and by optimum.
#[derive(Debug)]
pub(crate) struct Series {
    pub overall: Figures,
    pub(super) by_difficulty: BTreeMap<Difficulty, Figures>,
    /// The rising values of k for which pass@k is given, which are none if no board repeats. It is
    /// `None` for the rows of several groups, since those are not samples of one model.
    pub(super) k_values: Option<Vec<u64>>,
}

impl Series {
    pub(super) fn new(scores: &Scores) -> Self {
        let figures = |counts| Figures { counts, results: BTreeMap::new() };
        let mut overall = figures(scores.overall);
        // A run that has resumed from a checkpoint of format 1 gets none, not a partial breakdown.
        let rows: u64 = scores.by_difficulty.iter().map(|(_, counts)| counts.judged()).sum();
        let known = if rows == overall.rows() { &scores.by_difficulty[..] } else { &[] };
        let mut by_difficulty: BTreeMap<_, _> =
            known.iter().map(|&(key, counts)| (key, figures(counts))).collect();
        let mut boards: HashMap<&str, Samples> = HashMap::new();
        let parts = scores.by_group.values().chain([scores]);
        for (board, &samples) in parts.flat_map(|part| &part.by_board) {
            boards.entry(board).and_modify(|sum| sum.add(samples)).or_insert(samples);
        }
        for Samples { difficulty, rows, correct } in boards.into_values() {
            for figures in by_difficulty.get_mut(&difficulty).into_iter().chain([&mut overall]) {
                figures.count((rows, correct), 1);
            }
        }
        Self { k_values: Some(overall.k_values()), overall, by_difficulty }
    }

    /// The largest k above 1 for which all its rows together have a pass@k.
    pub fn headline_k(&self) -> Option<u64> {
        let k = self.overall.fewest_samples();
        (k > 1 && self.k_values.is_some()).then_some(k)
    }

    /// Its rows in at most `most` equal ranges of the optima of `all`, then those without an
    /// optimum. Each comes with its name, such as `8-11` or `unsolvable`, and may have no rows.
    pub fn ranges(&self, most: u32, all: &Self) -> Vec<(String, Figures)> {
        let sum = |range| {
            let mut sum = Figures::default();
            for (_, figures) in self.by_difficulty.range(range) {
                sum.counts.add(&figures.counts);
                figures.results.iter().for_each(|(&result, &boards)| sum.count(result, boards));
            }
            sum
        };
        let optima = all.by_difficulty.keys().filter_map(|difficulty| difficulty.optimum());
        let mut ranges = Vec::new();
        if let Some((least, greatest)) = optima.minmax().into_option() {
            let width = (greatest - least + 1).div_ceil(most);
            for first in (least..=greatest).step_by(width as usize) {
                let last = greatest.min(first + width - 1);
                let name = [first, last].iter().dedup().join("-");
                ranges.push((name, sum(Difficulty::Optimum(first)..=Difficulty::Optimum(last))));
            }
        }
        ranges.extend(all.without_optimum().map(|other| (other.to_string(), sum(other..=other))));
        ranges
    }

    /// The difficulties among its rows that are no optimum.
    pub(super) fn without_optimum(&self) -> impl Iterator<Item = Difficulty> {
        self.by_difficulty.range(Difficulty::TooDifficult..).map(|(&difficulty, _)| difficulty)
    }
}

/// The first group's share of correct answers to a board less the second's, averaged over boards.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub(crate) struct Difference {
    pub boards: u64,
    pub estimate: f64,
    /// Its 95% interval.
    pub interval: (f64, f64),
}

impl Difference {
    /// `None` if the groups share no board.
    pub(super) fn between(first: &Scores, second: &Scores) -> Option<Self> {
        let share = |samples: &Samples| samples.correct as f64 / samples.rows as f64;
        let difference = |(board, own)| Some(share(own) - share(second.by_board.get(board)?));
        // The sums must not depend on the order of a hash map.
        Self::of(first.by_board.iter().filter_map(difference).sorted_by(f64::total_cmp).as_slice())
    }

    /// The interval is Bonett and Price's for paired proportions: the normal one, after adding a
    /// board that each group wins. Without those it would have no width where the groups agree.
    pub(super) fn of(differences: &[f64]) -> Option<Self> {
        let (boards, sum) = (differences.len() as f64, differences.iter().sum::<f64>());
        let squares = differences.iter().map(|difference| difference * difference).sum::<f64>();
        let centre = sum / (boards + 2.0);
        let variance = (squares + 2.0) / (boards + 2.0) - centre * centre;
        let radius = Z_95 * (variance / (boards + 2.0)).sqrt();
        let interval = ((centre - radius).max(-1.0), (centre + radius).min(1.0));
        (boards > 0.0).then_some(Self { boards: boards as u64, estimate: sum / boards, interval })
    }

    /// Like `a minus b: +4.2 points (95% interval -1.0 to +9.3) on 240 shared boards`.
    pub(super) fn describe(self, first: &str, second: &str) -> String {
        let Self { boards, estimate, interval: (low, high) } = self;
        let [estimate, low, high] = [estimate, low, high].map(|share| 100.0 * share);
        let points = format!("{estimate:+.1} points (95% interval {low:+.1} to {high:+.1})");
        format!("{first} minus {second}: {points} on {}", counted(boards, "shared board"))
    }
}
