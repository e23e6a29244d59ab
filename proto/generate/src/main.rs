//! Regenerates `src/otlp/proto/` from the vendored definitions. Run by `make proto`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let services = [
        "opentelemetry/proto/collector/trace/v1/trace_service.proto",
        "opentelemetry/proto/collector/metrics/v1/metrics_service.proto",
    ];
    prost_build::Config::new()
        .disable_comments(["."])
        .out_dir("src/otlp/proto")
        .compile_fds(protox::compile(services, ["proto"])?)?;
    Ok(())
}
