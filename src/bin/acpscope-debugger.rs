fn main() {
    std::process::exit(acpscope::cli::debugger::main())
}
