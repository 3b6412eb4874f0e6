fn main() -> std::process::ExitCode {
    agentmash_tui::run()
}
