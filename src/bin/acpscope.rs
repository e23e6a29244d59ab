fn main() {
    std::process::exit(acpscope::cli::main());
}
