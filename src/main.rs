fn main() -> std::process::ExitCode {
    approval_gate::cli::main()
}
