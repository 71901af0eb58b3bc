//! Reads a server's complaint. Its status, type and code sort it. Where servers give one type for many
//! causes, their own words decide, but never words that they have echoed from the request.

use std::time::Duration;

use serde_json::Value;

use super::wire::{items, positive, string};
use super::{Error, Kind};
use crate::text;

/// Types and codes, in lower case and without underscores.
const BILLING: [&str; 5] =
    ["insufficientquota", "billingerror", "billinghardlimitreached", "creditserror", "quotaexceeded"];
const AUTH: [&str; 7] = [
    "authenticationerror",
    "invalidapikey",
    "apikeyinvalid",
    "unauthenticated",
    "permissionerror",
    "tokenexpired",
    "subscriptionsharinginvaliduser",
];
const SPENT_GRANT: [&str; 5] = [
    "invalidgrant",
    "invalidrefreshtoken",
    "refreshtokenexpired",
    "refreshtokeninvalidated",
    "refreshtokenreused",
];
const NO_SUCH_MODEL: [&str; 4] =
    ["modelnotfound", "modelnotsupported", "notfounderror", "resourcenotfoundexception"];
const OVERFLOW: [&str; 4] =
    ["contextlengthexceeded", "exceedcontextsizeerror", "requesttoolarge", "modelmaxprompttokensexceeded"];
const TRANSIENT: [&str; 19] = [
    "overloadederror",
    "apierror",
    "timeouterror",
    "ratelimiterror",
    "ratelimitexceeded",
    "servererror",
    "serverisoverloaded",
    "slowdown",
    "internal",
    "unavailable",
    "resourceexhausted",
    "deadlineexceeded",
    "throttlingexception",
    "internalserverexception",
    "serviceunavailableexception",
    "modelstreamerrorexception",
    "modeltimeoutexception",
    "subscriptionsharingusageunavailable",
    "subscriptionsharinguserunavailable",
];

const OVERFLOW_WORDS: [&str; 14] = [
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "maximum context length",
    "maximum prompt length",
    "exceeded model token limit",
    "exceeds the context",
    "exceeds the available context",
    "context size has been exceeded",
    "input token count",
    "prompt token count",
    "too many tokens in",
    "cannot truncate prompt",
    "tokens to keep from the initial prompt",
];
/// These are too loose for a fault that the server calls its own.
const LOOSE_OVERFLOW_WORDS: [&str; 3] = ["context window", "context length", "context size"];
const OVERLOAD_WORDS: [&str; 5] = ["overloaded", "rate limit", "throttl", "unavailable", "try again"];
const UNSUPPORTED_WORDS: [&str; 6] =
    ["not support", "n't support", "unsupported", "not enabled", "requires --", "no endpoints found"];
const SIGNATURE_WORDS: [&str; 4] = ["signature", "encrypted_content", "encrypted content", "reasoning item"];
/// The fields that og sends only for the better.
const EXTRAS: [&str; 9] = [
    "reasoning.summary",
    "reasoning summaries",
    "ttl",
    "eager_input_streaming",
    "cache_control",
    ".display",
    "adaptive",
    "prompt_cache_key",
    "prompt_cache_retention",
];
/// A run of this many words that the request has too is an echo.
const ECHO_WORDS: usize = 6;
const MAX_READ_BYTES: usize = 4000;

struct Complaint {
    status: Option<u16>,
    codes: Vec<String>,
    /// In lower case, without echoes.
    words: String,
    retry_delay: Option<Duration>,
    /// Google asks for a short wait even then.
    is_daily_quota_spent: bool,
}

/// `status` is absent for one inside a stream. `sent` is the request's body.
pub fn read(status: Option<u16>, body: &str, sent: &str) -> Error {
    let json = parse(body);
    let mut message = message_of(&json).or_else(|| page_title(body)).unwrap_or(body).to_owned();
    let mut codes = codes_of(&json);
    // OpenRouter's own message is only "Provider returned error".
    if let Some(raw) = json.pointer("/error/metadata/raw").and_then(Value::as_str) {
        let inner = parse(raw);
        message = format!("{message}: {}", message_of(&inner).unwrap_or(raw));
        codes.extend(codes_of(&inner));
    }
    let parameter = json["error"]["param"].as_str().unwrap_or_default();
    let complaint = Complaint {
        status: status.or(json["error"]["code"].as_u64().and_then(|code| code.try_into().ok())),
        codes,
        words: format!("{} {parameter}", without_echoes(text::head(&message, MAX_READ_BYTES), sent))
            .to_lowercase(),
        retry_delay: retry_delay(&json),
        is_daily_quota_spent: is_daily_quota_spent(&json),
    };
    let kind = match complaint.kind() {
        Kind::Overflow(_) => Kind::Overflow(stated_window(&json, &complaint.words)),
        kind => kind,
    };
    let mut message = text::one_line(&message, 600);
    // Gateways and Bedrock name the real cause here.
    if let Some(name) = json["error"]["type"].as_str()
        && (name.ends_with("Error") || name.ends_with("Exception"))
    {
        message = format!("{}: {message}", text::one_line(name, 60));
    }
    Error::new(kind, message)
}

impl Complaint {
    fn kind(&self) -> Kind {
        self.kind_by_code().unwrap_or_else(|| {
            let is_servers_fault = match self.status {
                Some(status) => matches!(status, 408 | 409 | 424 | 500 | 502..),
                None => self.has_code(&TRANSIENT),
            };
            if is_servers_fault { self.kind_of_servers_fault() } else { self.kind_of_refusal() }
        })
    }

    fn kind_by_code(&self) -> Option<Kind> {
        Some(match self.status {
            _ if self.has_code(&["freetiererror"]) => Kind::FreeTier,
            _ if self.has_code(&["subscriptionsharingusagelimitexceeded"]) => Kind::PlanSpent,
            _ if self.has_code(&["subscriptionsharingusernoteligible"]) => Kind::PlanNotShared,
            _ if self.has_code(&SPENT_GRANT) => Kind::SpentGrant,
            _ if self.has_code(&BILLING) => Kind::Billing,
            _ if self.has_code(&OVERFLOW) => Kind::Overflow(None),
            _ if self.has_code(&NO_SUCH_MODEL) => Kind::NoSuchModel,
            _ if self.has_code(&AUTH) => Kind::Auth,
            _ if self.has_code(&["invalidencryptedcontent"]) => Kind::Signature,
            Some(401 | 403) => Kind::Auth,
            Some(402) => {
                number_after(&["can only afford "], &self.words).map_or(Kind::Billing, Kind::LowCredit)
            }
            Some(413) => Kind::Overflow(None),
            Some(429) if self.is_daily_quota_spent || self.says(&["limit: 0,", "limit: 0 "]) => Kind::NoQuota,
            Some(429) => Kind::Transient(self.retry_delay),
            _ => return None,
        })
    }

    /// Local servers answer 500 to some requests that no wait mends.
    fn kind_of_servers_fault(&self) -> Kind {
        if self.says(&OVERFLOW_WORDS) {
            Kind::Overflow(None)
        } else if self.says(&["requires more system memory", "out of memory", "unable to allocate"]) {
            Kind::OutOfMemory
        } else if self.says(&["requires --jinja"]) {
            Kind::NoTools
        } else if self.says(&["image input is not supported"]) {
            Kind::NoImages
        } else if self.says(&["failed to parse tool call"]) {
            Kind::Other
        } else {
            Kind::Transient(self.retry_delay)
        }
    }

    fn kind_of_refusal(&self) -> Kind {
        let is_unsupported = self.says(&UNSUPPORTED_WORDS);
        if self.says(&["credit balance is too low"]) {
            Kind::Billing
        } else if self.says(&["api key not valid", "incorrect api key"]) {
            Kind::Auth
        } else if self.says(&["tools with reasoning_effort", "/v1/responses"]) {
            Kind::NeedsResponses
        } else if self.says(&OVERFLOW_WORDS) || self.says(&LOOSE_OVERFLOW_WORDS) {
            Kind::Overflow(None)
        } else if self.says(&SIGNATURE_WORDS) {
            Kind::Signature
        } else if self.status == Some(400) && self.says(&EXTRAS) && !self.says(&["throttl"]) {
            Kind::NoExtras
        } else if is_unsupported && self.says(&["image", "vision", "multimodal"]) {
            Kind::NoImages
        } else if is_unsupported && self.says(&["tool", "function call"]) && !self.says(&["schema"]) {
            Kind::NoTools
        } else if self.status == Some(404) {
            Kind::NoSuchModel
        } else if self.status.is_none() && self.says(&OVERLOAD_WORDS) {
            Kind::Transient(None)
        } else {
            Kind::Other
        }
    }

    fn has_code(&self, codes: &[&str]) -> bool {
        self.codes.iter().any(|code| codes.contains(&code.as_str()))
    }

    fn says(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.words.contains(phrase))
    }
}

/// Google may wrap it in a list.
fn parse(body: &str) -> Value {
    match serde_json::from_str(body).unwrap_or_default() {
        Value::Array(list) => list.into_iter().next().unwrap_or_default(),
        json => json,
    }
}

fn message_of(json: &Value) -> Option<&str> {
    let pointers = ["/error/message", "/error", "/message", "/Message", "/detail", "/detail/0/msg"];
    pointers.iter().find_map(|pointer| json.pointer(pointer)?.as_str())
}

/// A proxy in front of a server complains with a whole web page.
fn page_title(body: &str) -> Option<&str> {
    let lower = text::head(body, MAX_READ_BYTES).to_ascii_lowercase();
    if !lower.trim_start().starts_with('<') || !lower.contains("html") {
        return None;
    }
    let title = lower.find("<title>").and_then(|at| body.get(at + "<title>".len()..)?.split('<').next());
    Some(title.unwrap_or("a web page with no title"))
}

fn codes_of(json: &Value) -> Vec<String> {
    let pointers = [
        "/error/type",
        "/error/code",
        "/error/status",
        "/error/details/0/reason",
        "/type",
        "/code",
        "/error",
    ];
    let codes = pointers.iter().filter_map(|pointer| json.pointer(pointer)?.as_str());
    codes.map(|code| code.to_lowercase().replace('_', "")).collect()
}

/// Leaves out each quoted phrase and each long run of words that the request has too.
fn without_echoes(message: &str, sent: &str) -> String {
    let sent = sent.replace("\\n", " ").replace('\\', "");
    let message = message.replace("\\n", " ").replace('\\', "");
    let is_echo = |part: &str| part.trim().contains(' ') && sent.contains(part.trim());
    let unquoted: String = message
        .split_inclusive(['"', '\'', '`'])
        .enumerate()
        .filter(|(index, part)| *index == 0 || !is_echo(part.trim_end_matches(['"', '\'', '`', '.'])))
        .map(|(_, part)| part)
        .collect();
    let words: Vec<_> = unquoted.split_whitespace().collect();
    let mut kept = words.clone();
    for (start, run) in words.windows(ECHO_WORDS).enumerate() {
        if is_echo(&run.join(" ")) {
            kept[start..start + ECHO_WORDS].fill("…");
        }
    }
    kept.join(" ")
}

fn stated_window(json: &Value, words: &str) -> Option<usize> {
    let leads = [
        "maximum context length is ",
        "maximum prompt length is ",
        "model token limit: ",
        "tokens > ",
        "tokens allowed (",
        "exceeds the limit of ",
        "n_ctx\":",
        "n_ctx:",
        "n_ctx (",
        "context length of only ",
    ];
    let stated = positive(&json["error"]["n_ctx"]).or_else(|| number_after(&leads, words));
    stated.filter(|&window| window >= 256)
}

fn number_after(leads: &[&str], words: &str) -> Option<usize> {
    let rest = leads.iter().find_map(|lead| words.split_once(lead))?.1.trim_start();
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

fn is_daily_quota_spent(json: &Value) -> bool {
    let mut violations =
        items(&json["error"]["details"]).iter().flat_map(|detail| items(&detail["violations"]));
    violations.any(|violation| string(&violation["quotaId"]).contains("PerDay"))
}

/// Google puts the wait in the body, as in `"retryDelay": "37s"`.
fn retry_delay(json: &Value) -> Option<Duration> {
    let details = json.pointer("/error/details")?.as_array()?;
    let delay = details.iter().find_map(|detail| detail["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(delay.trim_end_matches('s').parse().ok()?).ok()
}
