//! Where text wraps. Like MapLibre, it prefers lines of about equal length to full ones and a stub.

/// What it costs to part a bracket from what it encloses, in square ems.
const BRACKET_COST: f64 = 4.3;

/// Letters of these scripts may end a line, since they have no spaces between words.
fn is_ideographic(letter: char) -> bool {
    matches!(letter, '\u{2e80}'..='\u{a4cf}' | '\u{f900}'..='\u{faff}' | '\u{fe10}'..='\u{fe4f}' | '\u{ff00}'..='\u{fffc}')
}

struct Break {
    end: usize,
    /// The width of all before it, without the spaces.
    reached: f64,
    cost: f64,
    before: Option<usize>,
}

/// The index of the letter after each line. Each letter comes with its width.
pub fn line_ends(letters: &[(char, f32)], max_width: f32) -> Vec<usize> {
    let whole: f32 = letters.iter().map(|(_, width)| width).sum();
    let target = f64::from(whole / (whole / max_width).ceil().max(1.0));
    let (mut breaks, mut reached, mut first_open) = (Vec::<Break>::new(), 0.0, None);
    for (index, &(letter, width)) in letters.iter().enumerate() {
        reached += if letter.is_whitespace() { 0.0 } else { f64::from(width) };
        let next = letters.get(index + 1).map(|&(next, _)| next);
        let may_wrap = " &)+-/\u{ad}\u{b7}\u{200b}\u{2010}\u{2013}\u{2027}".contains(letter)
            || is_ideographic(letter)
            || next == Some('(');
        if next.is_some() && letter != '\n' && !(may_wrap && max_width.is_finite()) {
            continue;
        }
        let cost_after = |before: Option<usize>| {
            let (start, cost) =
                before.map_or((0.0, 0.0), |before| (breaks[before].reached, breaks[before].cost));
            let excess = reached - start - target;
            // A short last line is better than a long one.
            let weight = if next.is_some() { 1.0 } else { excess.signum().exp2() };
            (cost + weight * excess * excess, before)
        };
        let open = (first_open.unwrap_or(0)..breaks.len())
            .rev()
            .map(Some)
            .chain(first_open.is_none().then_some(None));
        let (cost, before) =
            open.map(cost_after).min_by(|(a, _), (b, _)| a.total_cmp(b)).unwrap_or((0.0, None));
        let parts_bracket = letter == '（' || matches!(next, Some(')' | '）'));
        first_open = if letter == '\n' { Some(breaks.len()) } else { first_open };
        breaks.push(Break {
            end: index + 1,
            reached,
            cost: cost + f64::from(parts_bracket) * BRACKET_COST,
            before,
        });
    }
    let chosen = std::iter::successors(breaks.last(), |last| breaks.get(last.before?));
    let mut ends: Vec<_> = chosen.map(|chosen| chosen.end).collect();
    ends.reverse();
    ends
}
