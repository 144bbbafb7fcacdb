//! Summing figures up, and printing them. NaN stands for a figure that was not measured.

/// About three significant digits, or every digit of a larger or a whole number. NaN is left blank.
pub fn number(value: f64) -> String {
    match value {
        _ if value.is_nan() => String::new(),
        _ if value >= 100.0 || value.fract() == 0.0 => with_commas(value.round() as u64),
        10.0.. => format!("{value:.1}"),
        _ => format!("{value:.2}"),
    }
}

fn with_commas(value: u64) -> String {
    match value {
        ..1_000 => value.to_string(),
        _ => format!("{},{:03}", with_commas(value / 1_000), value % 1_000),
    }
}

/// The value that the fraction `rank` of `values` do not exceed: the least for 0, and the greatest for 1.
pub fn quantile(values: impl IntoIterator<Item = f64>, rank: f64) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    let index = ((values.len() as f64 * rank).ceil() as usize).max(1) - 1;
    values.get(index).copied().unwrap_or(f64::NAN)
}
