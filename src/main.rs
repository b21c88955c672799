fn main() -> std::process::ExitCode {
    offrepro::run()
}
