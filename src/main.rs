//! The `muster` program.

fn main() -> std::process::ExitCode {
    muster::run_command_line(std::env::args_os()).into()
}
