//! Takes a passage's indentation off, and puts it on another.

/// The indentation that all lines but the blank ones share.
pub fn shared(text: &str) -> &str {
    let indents = text.lines().filter(|line| !line.trim().is_empty()).map(of_line);
    let common = |a: &str, b: &str| a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    indents.reduce(|shared, indent| &shared[..common(shared, indent)]).unwrap_or_default()
}

/// `text` with this indentation in place of the one that its lines share.
pub fn with(indent: &str, text: &str) -> String {
    let old = shared(text);
    let mut indented = String::new();
    for line in text.split_inclusive('\n') {
        match line.strip_prefix(old) {
            Some(rest) if !line.trim().is_empty() => indented.extend([indent, rest]),
            _ => indented.push_str(line),
        }
    }
    indented
}

fn of_line(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}
