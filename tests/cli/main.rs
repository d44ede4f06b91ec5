//! Tests that run the real program, each in a folder of its own.

mod bench;
mod damage;
mod files;
mod contest;
mod generate;
mod generate_files;
mod wrong_solvers;
mod judge;
#[cfg(unix)]
mod manual;
#[cfg(unix)]
mod outputs;
#[cfg(unix)]
mod resume;
mod show;
mod solve;
mod splits;
mod stored;
mod tables;
mod verify;
mod workdir;
