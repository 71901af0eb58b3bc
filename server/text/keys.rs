//! Finds private keys in any text: a PEM file, a string in code or JSON, a diff, a command's output.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::Splice;

/// Takes the place of each line of a key.
pub const WITHHELD: &str = "[private key withheld]";

/// A run of this many base64 characters is no word or name.
const LONG_RUN_BYTES: usize = 40;
/// The most that stands between two lines of a key: headers, quotes, a path and a line number.
const MAX_GAP_BYTES: usize = 300;
const MAX_KEY_BYTES: usize = 32 << 10;

/// A key's first or last line, or else the start of its body in one of the usual encodings.
static SIGN: LazyLock<Regex> = LazyLock::new(|| {
    let space = "(?: |%20|[+])";
    let marker = format!("(?:BEGIN|END){space}[A-Z0-9 +%]{{0,20}}PRIVATE{space}KEY(?: BLOCK)? ?-{{4,5}}");
    let der = "IBADANBgkqhkiG9w0B|IBAAK[BC]|MC4CAQAwBQYDK2V|MH[cQ]CAQEE|MIGkAgEBBD|MIHcAgEBBE|MI[GH][EHTu2]AgEAMB[AM]G|b3BlbnNzaC1rZXktdj";
    let others = "Private-Lines: [0-9]+|AGE-SECRET-KEY-1";
    Regex::new(&format!("(?-u){marker}|{der}|{others}|{}", ENCODED_MARKERS.join("|")))
        .expect("the pattern is valid")
});
/// `PRIVATE K` and `TE KEY---` in base64, at each of the three offsets.
const ENCODED_MARKERS: [&str; 6] =
    ["UFJJVkFURSBL", "BSSVZBVEUgS", "QUklWQVRFIE", "VEUgS0VZLS0t", "RFIEtFWS0tL", "URSBLRVktLS"];
/// A run of base64, with the escapes of JSON and URLs. An escaped gap is matched too, as the first
/// group, so that its letters join no run.
static RUN: LazyLock<Regex> = LazyLock::new(|| {
    let gap = r"\\+[nrt]|\\+u000[aAdD]|%0[aAdD]|%20";
    let sign = r"[\w+/=]|\\+/|\b-\b|(?:\\+u00|%)(?:2[bBfF]|3[dD])";
    Regex::new(&format!("(?-u)({gap})|(?:{sign})+")).expect("the pattern is valid")
});

pub fn has_key(text: &str) -> bool {
    !find(text).is_empty()
}

/// Whether these bytes are worth a closer look.
pub fn may_have_key(text: &str) -> bool {
    SIGN.is_match(text)
}

/// Whether the text is a key and nothing else.
pub fn is_key_file(text: &str) -> bool {
    let text = super::without_bom(text).trim();
    let Some((first, rest)) = text.split_once('\n').filter(|_| text.starts_with("-----BEGIN ")) else {
        return false;
    };
    first.contains("PRIVATE KEY") && rest.split_once("-----END").is_none_or(|(_, end)| !end.contains('\n'))
}

/// The text without its keys. Every line keeps its number.
pub fn withhold(text: &str) -> Cow<'_, str> {
    let mut splices: Vec<Splice> = Vec::new();
    for range in find(text) {
        match splices.last_mut() {
            Some(last)
                if text[last.range.end..range.start].trim_matches(['\\', 'n', 'r', ' ']).is_empty() =>
            {
                last.range.end = range.end;
            }
            _ => splices.push(Splice { range, text: WITHHELD.into() }),
        }
    }
    if splices.is_empty() { text.into() } else { Splice::apply_all(text, &splices).into() }
}

/// One line without whatever could be a part of a key, for when the lines around it are not at hand.
pub fn withhold_long_runs(line: &str) -> String {
    let runs = runs(line, 0..line.len()).filter(|run| is_long(&line[run.clone()]));
    Splice::apply_all(line, &runs.map(|range| Splice { range, text: WITHHELD.into() }).collect::<Vec<_>>())
}

/// The runs of key material, in order.
fn find(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut done = 0;
    while let Some(sign) = SIGN.find_at(text, done) {
        let start = if sign.as_str().starts_with("END") {
            // The first lines have been cut off.
            start_of_body(text, done..sign.start())
        } else if sign.as_str().starts_with("BEGIN") || sign.as_str().contains(' ') {
            sign.end()
        } else if ENCODED_MARKERS.contains(&sign.as_str()) {
            // It may be the last line's, in a text that is wrapped.
            let rest = &text[sign.end()..];
            let run_end = sign.end() + rest.find(|c| !is_base64(c)).unwrap_or(rest.len());
            start_of_body(text, done..run_end).min(sign.start())
        } else {
            let before = text[done..sign.start()].trim_end_matches(is_base64);
            done + before.len() + usize::from(before.ends_with('\\'))
        };
        found.extend(body(text, start));
        done = found.last().map_or(0, |run: &Range<usize>| run.end).max(sign.end());
    }
    found
}

/// The runs of the key whose body begins at or soon after `start`.
fn body(text: &str, start: usize) -> Vec<Range<usize>> {
    let rest = super::head(&text[start..], MAX_KEY_BYTES);
    let end = start + rest.find("--END").or(rest.find("-- END")).unwrap_or(rest.len());
    // Code that only names the first line goes on with a quote or a bracket.
    let follows_first_line = text[..start].ends_with('-') && rest.starts_with(['\n', '\r', '\\']);
    let mut found: Vec<Range<usize>> = Vec::new();
    let mut is_after_long_run = false;
    for range in runs(text, start..end) {
        if range.start - found.last().map_or(start, |last| last.end) > MAX_GAP_BYTES {
            break;
        }
        // As in `echo LINE >> FILE`.
        if text[..range.start].ends_with(">> ") || text[..range.start].ends_with(" > ") {
            continue;
        }
        let run = &text[range.clone()];
        let after = &text[range.end..];
        let ends_line = after.is_empty()
            || after.starts_with(['\n', '\r', '\\', '"', '\'', '`', '&', '-', '%', '<'])
            || after.starts_with(" --");
        let is_word = run.len() < 4 || run.bytes().all(|byte| byte.is_ascii_lowercase());
        // `echo $KEY` puts a space for each line break.
        let follows_space = found.last().is_some_and(|last| &text[last.end..range.start] == " ");
        let is_short_line = (ends_line || follows_space)
            && !is_word
            && (is_after_long_run || (follows_first_line && starts_line(&text[..range.start])));
        if is_long(run) || is_short_line {
            is_after_long_run = is_long(run);
            found.push(range);
        }
    }
    found
}

/// Where the long runs begin that lead up to the end of `range`.
fn start_of_body(text: &str, range: Range<usize>) -> usize {
    let first = text.ceil_char_boundary(range.end.saturating_sub(MAX_KEY_BYTES)).max(range.start);
    let runs: Vec<_> = runs(text, first..range.end).filter(|run| is_long(&text[run.clone()])).collect();
    let mut start = None;
    for run in runs.into_iter().rev() {
        if start.unwrap_or(range.end) - run.end > MAX_GAP_BYTES {
            break;
        }
        start = Some(run.start);
    }
    // With none, the body is empty: it ends at the dashes before the marker.
    start.unwrap_or(text[..range.end].trim_end_matches(['-', ' ']).len().max(range.start))
}

fn runs(text: &str, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let runs = RUN.captures_iter(&text[range.clone()]).filter(|found| found.get(1).is_none());
    let runs = runs.filter_map(|found| found.get(0));
    runs.map(move |run| range.start + run.start()..range.start + run.end())
}

fn is_base64(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '+' || c == '/'
}

fn is_long(run: &str) -> bool {
    let has_both_cases =
        run.contains(|c: char| c.is_ascii_uppercase()) && run.contains(|c: char| c.is_ascii_lowercase());
    run.len() >= LONG_RUN_BYTES && (has_both_cases || run.contains("AGE-SECRET-KEY-1"))
}

fn starts_line(before: &str) -> bool {
    before.ends_with(['\n', '\t', '"', '\''])
        || ["\\n", "  ", "\n-", "\n "].iter().any(|end| before.ends_with(end))
}

#[cfg(test)]
mod tests {
    use super::*;

    const BEGIN: &str = "-----BEGIN PRIVATE KEY-----";
    const END: &str = "-----END PRIVATE KEY-----";

    fn lines(random: &mut fastrand::Rng) -> Vec<String> {
        let mut line =
            |length| format!("Qk/{}", (0..length).map(|_| random.alphanumeric()).collect::<String>());
        vec![line(61), line(61), line(61), line(9) + "=="]
    }

    #[test]
    fn no_line_of_a_key_is_left_however_it_is_written() {
        let mut random = fastrand::Rng::with_seed(1);
        let breaks = [
            "\n",
            "\r\n",
            "\\n",
            "\\\\n",
            " ",
            "\n    ",
            "\n-",
            "\n# ",
            "\\n\" +\n  \"",
            "\",\n  \"",
            "\nsrc/é.py:12:",
            "&#10;",
            "%0A",
            "<br>",
            "\" >> /home/deploy/key\necho \"",
        ];
        for (between, (first, last)) in breaks
            .iter()
            .flat_map(|between| [(BEGIN, END), (BEGIN, ""), ("", END)].map(|ends| (between, ends)))
        {
            let body = lines(&mut random);
            let text = format!(
                "name = é\nkey = \"{first}{between}{}{between}{last}\"\nport = 80\n",
                body.join(between)
            );
            for start in ["Qk/", "Qk\\/", "Qk\\u002B", "Qk%2F"] {
                let text = text.replace("Qk/", start);
                let shown = withhold(&text);
                assert!(body.iter().all(|line| !shown.contains(&line[3..])), "{shown}");
                assert!(
                    shown.starts_with("name = é\nkey = ") && shown.ends_with("\"\nport = 80\n"),
                    "{shown}"
                );
                assert_eq!(shown.lines().count(), text.lines().count());
            }
        }
    }

    #[test]
    fn a_key_is_found_wherever_it_is_in_a_base64_text() {
        use base64::Engine;
        let body = lines(&mut fastrand::Rng::with_seed(3)).join("\n");
        for (before, width) in (0..60).flat_map(|before| [64, 76, 9999].map(|width| (before, width))) {
            let bundle =
                format!("{}\n{BEGIN}\n{body}\n{END}\n", "Certificate ".repeat(9) + &"x".repeat(before));
            let encoded = base64::engine::general_purpose::STANDARD.encode(bundle);
            let wrapped: Vec<_> = encoded.as_bytes().chunks(width).map(String::from_utf8_lossy).collect();
            let shown = withhold(&format!("tls.pem: {}\nport: 80\n", wrapped.join("\n"))).into_owned();
            let of_key = &encoded.as_bytes()[(140 + before) * 4 / 3..encoded.len() - 40];
            assert!(
                !of_key.windows(12).any(|part| shown.contains(&*String::from_utf8_lossy(part))),
                "{shown}"
            );
            assert!(shown.ends_with("\nport: 80\n"), "{shown}");
        }
    }

    #[test]
    fn code_about_keys_and_public_material_stay_as_they_are() {
        let body = lines(&mut fastrand::Rng::with_seed(2)).join("\n");
        for text in [
            format!("pem.replace(\"{BEGIN}\", \"\").replace(\"{END}\", \"\");\nreturn decodeKey;\n"),
            format!("if line.startswith(\"{BEGIN}\"):\n    continue\nKEY_NAME = \"Primary\"\n"),
            format!("return \"{BEGIN}\\n\" + privateKey + \"\\n{END}\";"),
            format!("echo \"{BEGIN}\n$PRIVATE_KEY\n{END}\""),
            format!("-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----\n"),
        ] {
            assert_eq!(withhold(&text), text);
        }
    }
}
