//! The `muster` program.

fn main() -> std::process::ExitCode {
    muster::internals::main(std::env::args_os()).into()
}
