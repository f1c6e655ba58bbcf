fn main() -> std::process::ExitCode {
    rkefix::cli::main()
}
