//! One function a target. An input is cut into fields or chunks at each 0xFF, which UTF-8 never has.

use std::collections::HashSet;
use std::sync::LazyLock;

use og::internals::effects;
use og::internals::frames::{Frame, Framer, Lines};
use og::internals::merge::{self, Place};
use og::internals::parse::parse;
use og::internals::reply_builder::ReplyBuilder;
use og::internals::rules::{RuleMatch, Rules};
use og::internals::wire::{self, Converse, Wire, WireRequest};
use og::internals::{
    Approval, ApprovalId, ApprovalKind, Config, Delta, Encoder, Error, Event, Hunk, Message, Messages,
    ModelInfo, NoticeKind, Prompt, Revision, Splice, Stop, ToolSpec, WireKind, complaint, diff, endings,
    front_matter, fuzzy_match, indent, position, repair, transcript,
};
use regex::Regex;
use ropey::Rope;
use serde_json::{Value, json};

pub fn named(name: &str) -> Option<fn(&[u8])> {
    Some(match name {
        "frames" => frames,
        "reply_builder" => reply_builder,
        "wires" => wires,
        "shell" => shell,
        "front_matter" => front_matter,
        "fuzzy_match" => fuzzy_match,
        "hunk" => hunk,
        "position" => position,
        "transcript" => transcript,
        "excerpt" => excerpt,
        _ => return None,
    })
}

fn chunks(input: &[u8]) -> Vec<&[u8]> {
    input.split(|&byte| byte == 0xff).collect()
}

fn texts(input: &[u8]) -> Vec<String> {
    chunks(input).into_iter().map(|chunk| String::from_utf8_lossy(chunk).into_owned()).collect()
}

fn fields<const N: usize>(input: &[u8]) -> [String; N] {
    let mut texts = texts(input).into_iter();
    std::array::from_fn(|_| texts.next().unwrap_or_default())
}

/// The frames up to the first error, where a reader stops.
fn framed(mut framer: Box<dyn Framer>, chunks: &[&[u8]]) -> (Vec<Frame>, Option<Error>) {
    let (feeds, mut error) = (chunks.iter().copied().map(Some).chain([None]), None);
    let frames = feeds.flat_map(|chunk| framer.feed(chunk));
    (frames.map_while(|frame| frame.map_err(|why| error = Some(why)).ok()).collect(), error)
}

fn tools() -> [ToolSpec; 1] {
    [ToolSpec { name: "read".into(), description: String::new(), parameters: json!({}) }]
}

fn frames(input: &[u8]) {
    let read = |chunks: &[&[u8]]| format!("{:?}", framed(Box::<Lines>::default(), chunks));
    assert_eq!(read(&chunks(input)), read(&[&chunks(input).concat()]));
    framed(Converse.framer(), &chunks(input));
    for status in [None, Some(400), Some(429)] {
        let message = complaint::read(status, &String::from_utf8_lossy(input), "").message;
        assert!(message.len() < 700 && !message.contains(|c: char| c.is_control() && c != '\t'));
    }
}

fn reply_builder(input: &[u8]) {
    let read = |chunks: &[String], release_at| {
        let mut builder = ReplyBuilder::default();
        for (at, chunk) in chunks.iter().enumerate() {
            if release_at == Some(at) {
                builder.release();
            }
            builder.text(chunk);
        }
        builder.stop = Some(Stop::Finished);
        let reply = builder.finish(&tools()).reply;
        assert!(reply.calls().all(|call| call.name == "read" && call.arguments.is_object()));
        let shown = builder.take_deltas().into_iter().map(|delta| match delta {
            Delta::Text(text) => text,
            _ => String::new(),
        });
        (shown.collect::<String>().trim().to_owned(), reply.text().trim().to_owned())
    };
    let chunks = texts(input);
    let (shown, stored) = read(&[chunks.concat()], None);
    assert_eq!(shown, stored);
    assert_eq!(read(&chunks, None), (shown, stored.clone()));
    assert_eq!(read(&chunks, Some(1)).1, stored);
}

fn wires(input: &[u8]) {
    use WireKind::{Anthropic, Chat, Google, Ollama, Responses};
    let (frames, _) = framed(Box::<Lines>::default(), &[input]);
    let wires = [Chat, Anthropic, Responses, Google, Ollama].map(wire::of);
    for wire in wires.into_iter().chain([&Converse as &dyn Wire]) {
        let mut builder = ReplyBuilder::default();
        for frame in &frames {
            if let Frame::Json(event) = frame {
                wire.read(event, &mut builder).ok();
            }
        }
        let reply = builder.finish(&tools()).reply;
        assert!(reply.calls().all(|call| call.arguments.is_object()));
        let calls = reply.calls().count();
        let history = Messages::from(vec![Message::User(Prompt::new("go")), Message::Assistant(reply)]);
        let recipient = repair::Recipient {
            model: "claude".into(),
            origin: String::new(),
            has_tools: true,
            takes_patches: false,
            needs_reasoning_back: false,
            image_support: repair::ImageSupport::None,
        };
        let messages = repair::Repair::new(&history, recipient.clone()).rest(&history);
        let answers = match messages.last() {
            Some(repair::WireMessage::Assistant { answers, .. }) => &answers[..],
            _ => &[],
        };
        assert_eq!(answers.iter().map(|answer| &answer.id).collect::<HashSet<_>>().len(), calls);
        let request = WireRequest {
            model: "claude",
            info: &ModelInfo::default(),
            takes_extras: true,
            provider: None,
            system: "",
            tools: &tools(),
            history: &history,
            recipient,
            window: 8192,
            temperature: None,
            max_output: None,
            effort: None,
            conversation: "",
            schema: None,
        };
        let (body, _) = Encoder::default().encode(wire, &request);
        assert!(serde_json::from_str::<Value>(&body.to_text()).is_ok());
    }
}

/// The commands of a script by POSIX's rules for tokens, if it has only words, separators and
/// redirects that write no file.
fn posix_commands(mut script: &str) -> Option<Vec<Vec<String>>> {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        let word = r#"(?:'[^']*'|"[^"$`]*"|[^ \t\n'"$`\\;&|<>()])+"#;
        let token = format!(r"^(?:[ \t]+|#.*|([;&|\n])|[0-9]*(>&|[<>])[ \t]*({word})|({word}))");
        [&token, r#"'([^']*)'|"([^"]*)""#].map(|pattern| Regex::new(pattern).unwrap())
    });
    let [token, quoted] = &*PATTERNS;
    let mut commands = vec![Vec::new()];
    while !script.is_empty() {
        let found = token.captures(script)?;
        script = &script[found[0].len()..];
        match [1, 2, 3, 4].map(|group| found.get(group).map(|part| part.as_str())) {
            [Some(_), ..] => commands.push(Vec::new()),
            [.., Some(word)] => commands.last_mut()?.push(quoted.replace_all(word, "$1$2").into_owned()),
            [_, None, ..] | [_, Some(">&"), Some("1" | "2"), _] | [_, _, Some("/dev/null"), _] => {}
            _ => return None,
        }
    }
    commands.retain(|words| !words.is_empty());
    Some(commands)
}

fn shell(input: &[u8]) {
    let [source] = fields(input);
    let judge = |allow, deny| Rules::load(&Config { allow, deny, ..Config::default() }).judge(&source);
    let mut script = parse(&source);
    let ruling = judge(Vec::new(), vec!["git push *".into()]);
    if !script.is_plain {
        return assert!(!effects::ignores_edits(&source) && ruling != RuleMatch::Allow);
    }
    script.commands.retain(|words| !words.is_empty());
    assert_eq!(posix_commands(&source).as_ref(), Some(&script.commands));
    if let RuleMatch::Ask(offered) = ruling
        && !offered.is_empty()
    {
        assert_eq!(judge(offered.clone(), Vec::new()), RuleMatch::Allow, "{offered:?}");
    }
}

fn front_matter(input: &[u8]) {
    let [file] = fields(input);
    for file in [format!("---\n{file}"), file] {
        let (fields, body) = front_matter::split(&file);
        assert!(file.ends_with(body) && !fields.list("a").contains(&String::new()));
    }
}

fn fuzzy_match(input: &[u8]) {
    let [content, old, new] = fields(input).map(|text| endings::to_lf(&text));
    fuzzy_match::nearest_lines(&content, &old);
    let unnumbered = fuzzy_match::without_line_numbers(&old, &new);
    for (old, new) in unnumbered.into_iter().chain([(old, new)]).filter(|(old, _)| !old.is_empty()) {
        for splice in fuzzy_match::matches(&content, &old, &new) {
            let letters = |text: &str| text.replace(|c: char| !c.is_alphanumeric(), "");
            assert_eq!(letters(&content[splice.range]), letters(&old));
            assert_eq!(letters(&splice.text), letters(&new));
        }
    }
}

fn hunk(input: &[u8]) {
    let [base, proposed, current] = fields(input);
    let to_hunk = |(lines, text)| Hunk { lines, text, ..Hunk::default() };
    let hunks = merge::diff_hunks(&base, &proposed);
    assert_eq!(merge::apply(&base, &hunks), proposed);
    let places = merge::place(&base, &current, &hunks);
    assert_eq!(places.len(), hunks.len());
    let [was, is] = [&base, &current].map(|text| text.lines().collect::<Vec<_>>());
    let pending = places.into_iter().zip(&hunks).filter_map(|(place, hunk)| {
        let Place::Pending(lines, text) = place else { return None };
        assert_eq!(is[lines.clone()], was[hunk.lines.clone()], "a hunk replaces what the user typed");
        Some(to_hunk((lines, text)))
    });
    merge::apply(&current, &pending.collect::<Vec<_>>());
    assert_eq!(diff::unified(&base, &proposed).is_empty(), base == proposed);
    let edited = proposed.replace('\r', "");
    assert_eq!(endings::to_lf(&endings::restore(&base, &edited)), edited);
}

fn position(input: &[u8]) {
    let [before, old, after, new] = fields(input);
    let whole = format!("{before}{old}{after}");
    let mut rope = Rope::from_str(&whole);
    for pair in input.windows(2).take(8) {
        let [line, column] = [pair[0] % 8, pair[1] % 16];
        assert!(
            position::to_char(&rope, lsp_types::Position::new(line.into(), column.into()))
                <= rope.len_chars()
        );
        let range = position::of_lines(Some(&rope), line.into(), column.into());
        assert!(range.start <= range.end);
    }
    let splice = Splice { range: before.len()..before.len() + old.len(), text: new };
    // No position lies inside a line ending.
    let splits = |at| whole[..at].ends_with('\r') && whole[at..].starts_with('\n');
    if !splits(splice.range.start) && !splits(splice.range.end) {
        let edit = position::text_edit(&rope, &splice);
        let range = position::to_chars(&rope, edit.range);
        rope.remove(range.clone());
        rope.insert(range.start, &edit.new_text);
        assert_eq!(rope, Splice::apply_all(&whole, &[splice]));
    }
}

fn transcript(input: &[u8]) {
    let texts = texts(input);
    transcript::blocks(&texts.concat());
    let (mut transcript, mut chat, mut labels) =
        (transcript::Transcript::default(), String::new(), Vec::new());
    for (id, text) in (0..).zip(texts) {
        chat += &transcript.render(&match text.split_at_checked(1) {
            Some(("P", text)) => Event::notice(NoticeKind::Prompt, text),
            Some(("I", text)) => Event::notice(NoticeKind::Info, text),
            Some(("C", command)) => {
                labels.push(transcript::question_label(ApprovalId(id)));
                let kind = ApprovalKind::Action {
                    command: command.into(),
                    accepts_hunks: 0,
                    rules: Vec::new(),
                    warning: None,
                    question: None,
                };
                Event::ApprovalOpened {
                    approval: Approval { id: ApprovalId(id), revision: Revision(0), kind },
                }
            }
            _ => Event::Text { text },
        });
    }
    let mut found: Vec<_> = transcript::blocks(&chat).into_keys().collect();
    found.sort_unstable();
    labels.sort_unstable();
    assert_eq!(found, labels);
}

fn excerpt(input: &[u8]) {
    let [code, _] = fields(input);
    let again = indent::with(indent::shared(&code), &indent::with("", &code));
    assert_eq!(again, code);
}
