//! `muster tables`.

use indicatif::HumanBytes;
use strum::VariantArray;

use super::engine::{Engine, Finish};
use crate::admiral::{Part, TableCache, Tier};
use crate::runtime::{Error, ErrorKind, Result};

/// Manage the tables that solve Admiral past 20 moves
#[derive(clap::Subcommand)]
#[command(after_help = "Examples:
  muster tables list
  muster tables build large

MUSTER_CACHE_DIR moves the cache.")]
pub enum Command {
    /// Build a tier, unless the cache has a sound one
    #[command(after_help = "Example:\n  muster tables build large")]
    Build {
        /// The tier to build
        tier: Tier,
        /// Also replace a sound file that has an older, slower format
        #[arg(long)]
        upgrade: bool,
    },
    /// Show which tiers the cache has
    #[command(after_help = "Example:\n  muster tables list")]
    List,
    /// Verify every byte of a tier
    #[command(after_help = "Example:\n  muster tables check small")]
    Check {
        /// The tier to verify
        tier: Tier,
    },
    /// Delete a tier from the cache
    #[command(after_help = "Example:\n  muster tables remove complete")]
    Remove {
        /// The tier to delete
        tier: Tier,
    },
    /// Print how many boards need each number of moves, as the complete build counted them
    #[command(after_help = "Example:\n  muster tables layers > layers.csv")]
    Layers,
}

pub fn run(engine: &Engine, command: &Command) -> Result<Finish> {
    let (cache, runtime) = (&engine.context.shared.admiral_tables, &engine.context.runtime);
    let report = match *command {
        Command::List => return engine.print(list(cache)),
        Command::Layers => return engine.print(layers(cache)?),
        Command::Build { tier, upgrade } => {
            let started = std::time::Instant::now();
            engine.watch(|| cache.build(tier, upgrade, runtime))?;
            if cache.format(tier.into())? < Part::from(tier).format() {
                engine.progress.hint(&upgrade_hint(tier));
            }
            let path = cache.path(tier)?;
            let size = HumanBytes(cache.size(tier).unwrap_or(0));
            let seconds = started.elapsed().as_secs_f64();
            format!("the {tier} tables are ready: {}, {size}, {seconds:.1} s", path.display())
        }
        Command::Check { tier } => {
            engine.watch(|| cache.check(tier, runtime))?;
            format!("the {tier} tables are sound")
        }
        Command::Remove { tier } => match engine.watch(|| cache.remove(tier, runtime))? {
            Some(size) => format!("removed the {tier} tables, {}", HumanBytes(size)),
            None => format!("the cache has no {tier} tables"),
        },
    };
    engine.progress.say(&report);
    Ok(Finish::Clean)
}

fn upgrade_hint(tier: Tier) -> String {
    format!("`muster tables build {tier} --upgrade` replaces the file with a faster format")
}

fn layers(cache: &TableCache) -> Result<String> {
    let layers = cache.open(Tier::Complete)?.layers()?;
    let layers = layers.ok_or_else(|| Error::new(ErrorKind::Table, "the tier has no counts"))?;
    let lines = layers.iter().enumerate().map(|(moves, boards)| format!("{moves},{boards}\n"));
    Ok(format!("moves,boards\n{}", lines.collect::<String>()))
}

fn list(cache: &TableCache) -> String {
    let line = |tier: &str, size: &str, memory: &str, state: &str| {
        format!("{tier:<10}{size:>11}{memory:>17}  {state}\n")
    };
    let mut text = line("tier", "size", "memory to build", "state");
    for &part in Part::VARIANTS {
        let needs = part.needs();
        let size = HumanBytes(cache.size(part).unwrap_or(needs.disk)).to_string();
        let memory = HumanBytes(needs.memory).to_string();
        let remark = if part == Part::Shared { "; comes with small and large" } else { "" };
        text += &line(&part.to_string(), &size, &memory, &(state(cache, part) + remark));
    }
    match &cache.folder {
        Some(folder) => format!("{text}cache: {}\n", folder.display()),
        None => text + "cache: none; set MUSTER_CACHE_DIR\n",
    }
}

fn state(cache: &TableCache, part: Part) -> String {
    if cache.size(part).is_none() {
        return "not built".into();
    }
    let format = match cache.format(part) {
        Ok(format) => format,
        Err(error) => return error.to_string(),
    };
    let default = if part == cache.best_tier().into() { ", the default" } else { "" };
    let state = format!("built, format {format}{default}");
    if format < part.format() { format!("{state}; {}", upgrade_hint(part.tier())) } else { state }
}
