//! Parses the values of options.

use glam::UVec2;

const MAX_SIDE: u32 = 32_768;

pub fn within(least: f64, most: f64) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        text.parse()
            .ok()
            .filter(|number| (least..=most).contains(number))
            .ok_or_else(|| format!("expected a number from {least} to {most}"))
    }
}

pub fn parse_break(text: &str) -> Result<f64, &'static str> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite()).ok_or("expected a number")
}

pub fn parse_size(text: &str) -> Result<UVec2, String> {
    let length = |text: &str| text.trim().parse().ok().filter(|side| (1..=MAX_SIDE).contains(side));
    let size = text
        .split_once(['x', 'X', '×'])
        .and_then(|(width, height)| Some(UVec2::new(length(width)?, length(height)?)));
    size.ok_or_else(|| format!("expected WIDTHxHEIGHT, such as 1920x1080, each from 1 to {MAX_SIDE}"))
}

pub fn parse_budget(text: &str) -> Result<u64, String> {
    let bytes =
        text.parse::<bytesize::ByteSize>().ok().map(|size| size.as_u64()).filter(|&bytes| bytes >= 1_000_000);
    bytes.ok_or_else(|| "expected a size of at least 1MB, such as 512MB or 2GB".into())
}

/// The width and the height of a sheet of paper, in inches.
pub fn parse_paper(text: &str) -> Result<glam::DVec2, String> {
    const MM: f64 = 1.0 / 25.4;
    let text = text.trim().to_lowercase();
    let name =
        text.trim_end_matches("portrait").trim_end_matches("landscape").trim_end_matches(['-', '_', ' ']);
    let a_sides = [1189.0, 841.0, 594.0, 420.0, 297.0, 210.0, 148.0, 105.0].map(|side| side * MM);
    let measured = |(unit, inches): (&str, f64)| {
        let (width, height) = name.strip_suffix(unit)?.split_once(['x', '×'])?;
        Some([width.trim().parse::<f64>().ok()? * inches, height.trim().parse::<f64>().ok()? * inches])
    };
    let sides = match name.as_bytes() {
        b"letter" => Some([11.0, 8.5]),
        b"legal" => Some([14.0, 8.5]),
        b"tabloid" => Some([17.0, 11.0]),
        &[b'a', digit @ b'0'..=b'6'] => Some([0, 1].map(|side| a_sides[usize::from(digit - b'0') + side])),
        _ => [("mm", MM), ("cm", 10.0 * MM), ("in", 1.0)].into_iter().find_map(measured),
    };
    let [width, height] = sides
        .filter(|sides| sides.iter().all(|side| (0.1..=500.0).contains(side)))
        .ok_or("expected a name such as A4, A3-portrait or letter, or a size such as 180x120mm or 7x5in")?;
    Ok(if text.ends_with("portrait") { [width.min(height), width.max(height)] } else { [width, height] }
        .into())
}
