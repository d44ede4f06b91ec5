//! `muster tables`.

use std::fmt::Write;

use anyhow::{Result, ensure};
use indicatif::HumanBytes;

use super::{Engine, Finish, print};
use crate::admiral::deep::{Cache, FORMAT_VERSION, Tables};
use crate::admiral::{TableError, Tier};
use crate::batch::Monitor;

/// Manage the tables that solve Admiral past 20 moves
#[derive(clap::Subcommand)]
#[command(
    after_help = "Examples:\n  muster tables list\n  muster tables build large\n\nMUSTER_CACHE_DIR moves the cache."
)]
pub enum Command {
    /// Build a tier, unless the cache has a sound one
    #[command(after_help = "Example:\n  muster tables build large")]
    Build {
        /// The tier to build
        tier: Tier,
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
    let (cache, progress) = (engine.cache(), &engine.progress);
    let check = |tables: &Tables| -> Result<(), TableError> {
        progress.begin(0, 0);
        progress.expect(cache.size(tables.tier).unwrap_or(0));
        tables.check(&|bytes| progress.advance(bytes as u64, 0))
    };
    let done = match *command {
        Command::List => return print(list(&cache)?.as_bytes()),
        Command::Layers => {
            let layers = open(&cache, Tier::Complete)?.layers()?;
            let lines: String = layers
                .iter()
                .enumerate()
                .map(|(moves, boards)| format!("{moves},{boards}\n"))
                .collect();
            return print(format!("moves,boards\n{lines}").as_bytes());
        }
        Command::Build { tier } => {
            engine.watch(|| cache.build(tier, check))?;
            let (size, seconds) =
                (HumanBytes(cache.size(tier).unwrap_or(0)), engine.started.elapsed().as_secs_f64());
            format!(
                "the {tier} tables are ready: {}, {size}, {seconds:.1} s",
                cache.path(tier)?.display()
            )
        }
        Command::Check { tier } => {
            let tables = open(&cache, tier)?;
            engine.watch(|| check(&tables))?;
            format!("the {tier} tables are sound")
        }
        Command::Remove { tier } => {
            let size = cache.size(tier);
            cache.remove(tier)?;
            size.map_or(format!("the cache has no {tier} tables"), |size| {
                format!("removed the {tier} tables, {}", HumanBytes(size))
            })
        }
    };
    if !progress.quiet {
        progress.print(&done);
    }
    Ok(Finish::Clean)
}

fn open(cache: &Cache, tier: Tier) -> Result<Tables> {
    ensure!(
        cache.size(tier).is_some(),
        "there is no {}; `muster tables build {tier}` makes it",
        cache.path(tier)?.display()
    );
    Ok(cache.open(tier)?)
}

fn list(cache: &Cache) -> Result<String> {
    let mut text = format!("{:<10}{:>11}{:>17}  state\n", "tier", "size", "memory to build");
    for tier in Tier::ALL {
        let (disk, memory) = tier.needs();
        let state = match cache.size(tier).map(|_| cache.open(tier)) {
            None => "not built".into(),
            Some(Ok(_)) => format!(
                "built, format {FORMAT_VERSION}{}",
                if tier == cache.best_tier() { ", the default" } else { "" }
            ),
            Some(Err(error)) => error.to_string(),
        };
        let [disk, memory] =
            [cache.size(tier).unwrap_or(disk), memory].map(|bytes| HumanBytes(bytes).to_string());
        writeln!(text, "{tier:<10}{disk:>11}{memory:>17}  {state}")?;
    }
    writeln!(
        text,
        "cache: {}",
        cache
            .folder
            .as_ref()
            .map_or("none; set MUSTER_CACHE_DIR".into(), |folder| folder.display().to_string())
    )?;
    Ok(text)
}
