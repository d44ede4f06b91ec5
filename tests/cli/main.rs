//! Tests that run the real program, each in a folder of its own.

mod bench;
mod contest;
#[cfg(unix)]
mod corpus_steps;
mod custom;
mod data_sets;
mod evaluation;
#[cfg(target_os = "linux")]
mod folder_model;
#[cfg(target_os = "linux")]
mod folders;
mod generate;
mod generate_files;
mod grading;
#[cfg(target_os = "linux")]
mod injection;
mod input_ambiguities;
mod input_errors;
mod input_layouts;
mod judge;
mod layers;
#[cfg(unix)]
mod leaks;
#[cfg(unix)]
mod manual;
#[cfg(unix)]
mod output_files;
#[cfg(target_os = "linux")]
mod reruns;
#[cfg(target_os = "linux")]
mod resume;
#[cfg(feature = "parquet")]
mod row_independence;
mod show;
mod solve;
mod splits;
mod stored;
#[cfg(target_os = "linux")]
mod system_errors;
mod tables;
mod verify;
mod workdir;
mod wrong_solvers;
