//! The syntax of WKT for coordinate systems, which is the same in all its dialects.

/// The parser recurses, and no real definition nests nearly this deep.
const MAX_DEPTH: usize = 32;

/// `KEYWORD[value, ..., child, ...]`. Values are strings, numbers or bare words.
#[derive(Debug, Default)]
pub struct Node {
    /// In upper case.
    pub keyword: String,
    values: Vec<String>,
    children: Vec<Node>,
}

impl Node {
    /// Parses the first node of `text`. Esri puts a vertical system after it, which is not needed.
    pub fn parse(mut text: &str) -> Result<Self, String> {
        let mut root = Self::default();
        root.read_item(&mut text, 0)?;
        root.children.pop().ok_or_else(|| "it is not WKT".into())
    }

    /// Takes a value or a child off the front of `text`.
    fn read_item(&mut self, text: &mut &str, depth: usize) -> Result<(), String> {
        let unfinished = || "its WKT is cut short".to_string();
        if let Some(mut rest) = text.trim_start().strip_prefix('"') {
            let mut value = String::new();
            loop {
                let (part, after) = rest.split_once('"').ok_or_else(unfinished)?;
                value.push_str(part);
                let Some(more) = after.strip_prefix('"') else { break *text = after };
                value.push('"');
                rest = more;
            }
            self.values.push(value);
            return Ok(());
        }
        let (word, rest) = text.split_at(text.find(['[', '(', ']', ')', ',']).ok_or_else(unfinished)?);
        *text = rest;
        let Some(inner) = rest.strip_prefix(['[', '(']) else {
            self.values.push(word.trim().into());
            return Ok(());
        };
        if depth == MAX_DEPTH {
            return Err(format!("its WKT nests more than {MAX_DEPTH} deep"));
        }
        let mut child = Self { keyword: word.trim().to_ascii_uppercase(), ..Default::default() };
        *text = inner;
        loop {
            child.read_item(text, depth + 1)?;
            let (mark, rest) = text.trim_start().split_at_checked(1).ok_or_else(unfinished)?;
            *text = rest;
            match mark {
                "," => {}
                "]" | ")" => break,
                _ => return Err(format!("its WKT has '{mark}' where a comma belongs")),
            }
        }
        self.children.push(child);
        Ok(())
    }

    pub fn children(&self) -> impl Iterator<Item = &Self> {
        self.children.iter()
    }

    pub fn all(&self, keywords: &'static [&'static str]) -> impl Iterator<Item = &Self> {
        self.children().filter(move |child| keywords.contains(&child.keyword.as_str()))
    }

    pub fn child(&self, keywords: &'static [&'static str]) -> Option<&Self> {
        self.all(keywords).next()
    }

    pub fn value(&self, index: usize) -> &str {
        self.values.get(index).map_or("", String::as_str)
    }

    pub fn name(&self) -> &str {
        self.value(0)
    }

    pub fn number(&self, index: usize) -> Option<f64> {
        self.value(index).parse().ok().filter(|number: &f64| number.is_finite())
    }

    /// Its authority and code, as in `EPSG:27700`.
    pub fn id(&self) -> Option<String> {
        self.child(&["ID", "AUTHORITY"]).map(|id| format!("{}:{}", id.value(0), id.value(1)))
    }

    /// The metres or radians in the unit that it, or else its first axis, states.
    pub fn unit(&self) -> Option<f64> {
        let own =
            self.child(&["UNIT", "LENGTHUNIT", "ANGLEUNIT", "SCALEUNIT"]).and_then(|unit| unit.number(1));
        own.or_else(|| self.child(&["AXIS"])?.unit()).filter(|&unit| unit > 0.0)
    }
}
