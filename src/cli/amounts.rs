//! Reads amounts of time and of memory from the command line.

use std::time::Duration;

/// Reads text such as `90s` or `10m`. A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, humantime::DurationError> {
    text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text))
}

/// Reads text such as `500M` or `1.5GiB`. A bare number is mebibytes, and zero is refused.
pub fn bytes(text: &str) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit_bytes: u64 = match unit.to_uppercase().trim_end_matches('B').trim_end_matches('I') {
        "K" => 1 << 10,
        "" | "M" => 1 << 20,
        "G" => 1 << 30,
        "T" => 1 << 40,
        _ => return None,
    };
    let bytes = (number.trim().parse::<f64>().ok()? * unit_bytes as f64) as u64;
    if bytes > 0 { Some(bytes) } else { None }
}
