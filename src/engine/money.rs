//! Amounts of US dollars.

/// The amount in millionths, which add up without rounding.
pub fn micros(dollars: f64) -> u64 {
    (dollars * 1e6).round() as u64
}

/// The log's form of an amount: `0.5`, never `0.50`.
pub fn dollars(micros: i128) -> String {
    let (sign, size) = (if micros < 0 { "-" } else { "" }, micros.unsigned_abs());
    let text = format!("{sign}{}.{:06}", size / 1_000_000, size % 1_000_000);
    text.trim_end_matches('0').trim_end_matches('.').into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_have_no_trailing_zeros() {
        let written = [0, 500_000, 10_000_000, -1].map(dollars);
        assert_eq!(written, ["0", "0.5", "10", "-0.000001"]);
        assert_eq!(micros(0.1) + micros(0.2), micros(0.3));
    }
}
