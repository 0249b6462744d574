//! The values of `format` that JSON Schema, OpenAPI, Zod and Pydantic write.

/// How a format is held.
#[derive(Default)]
pub(super) struct Format {
    /// llguidance's format that it is a kind of.
    pub built_in: Option<&'static str>,
    /// A pattern that it must match as well. It may leave out rare forms, but takes no wrong one.
    pub pattern: Option<String>,
}

const LEAP_YEAR: &str = "(..(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)";
const LABEL: &str = "[a-zA-Z0-9]+(-[a-zA-Z0-9]+)*";
const PATH: &str = "([a-zA-Z0-9._~!$&'()*+,;=@/?-]|%[0-9a-fA-F]{2})*";
const OCTET: &str = "(25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])";

/// `None` for a format that is not known.
pub(super) fn format(name: &str) -> Option<Format> {
    let built_in = |name, pattern| Some(Format { built_in: Some(name), pattern });
    let matching =
        |pattern| Some(Format { built_in: None, pattern: Some(format!("^({pattern})$")) });
    let date = format!("^(....-(0[13-9]|1.)-..|....-02-([01].|2[0-8])|{LEAP_YEAR}-02-29)");
    let atom = "[a-zA-Z0-9!#$%&'*+/=?^_`{|}~-]+";
    let email = format!(r"{atom}(\.{atom})*@({LABEL}\.)+[a-zA-Z]{{2,}}");
    let base64 = |last: &str, padding: &str| {
        let digit = format!("[a-zA-Z0-9{last}]");
        format!("({digit}{{4}})*({digit}{{2}}(==){padding}|{digit}{{3}}={padding})?")
    };
    match name {
        // llguidance allows 29 February in any year and a 60th second in any minute. Validators do not.
        "date-time" => built_in("date-time", Some(date + ".{7}[0-5]")),
        "date" => built_in("date", Some(date)),
        "time" => built_in("time", Some("^.{6}[0-5]".into())),
        "duration" => built_in("duration", None),
        "hostname" | "idn-hostname" => built_in("hostname", None),
        "ipv4" | "ipvanyaddress" => built_in("ipv4", None),
        "ipv6" => built_in("ipv6", None),
        // Validators want more than a scheme.
        "uri" | "iri" | "multi-host-uri" => built_in("uri", Some("^[^:]*:[^?#]".into())),
        "uuid" => built_in("uuid", None),
        "uuid1" | "uuid3" | "uuid4" | "uuid5" | "uuid6" | "uuid7" | "uuid8" => {
            built_in("uuid", Some(format!("^.{{14}}{}.{{4}}[89abAB]", &name[4..])))
        }
        "email" | "idn-email" => matching(email),
        "name-email" => matching(format!(r"(\w+ )+<{email}>|{email}")),
        "url" => matching(format!(
            r"https?://({LABEL}\.)+[a-zA-Z]{{2,}}(:[1-9][0-9]{{1,3}})?(/{PATH}(#{PATH})?)?"
        )),
        "uri-reference" | "iri-reference" => {
            matching(format!("(https?://{LABEL})?{PATH}(#{PATH})?"))
        }
        "ipv4interface" | "ipvanyinterface" => {
            matching(format!(r"({OCTET}\.){{3}}{OCTET}/(3[0-2]|[12]?[0-9])"))
        }
        // A network's address has no bit set past its prefix.
        "ipv4network" | "ipvanynetwork" => {
            matching(format!(r"{OCTET}\.(0\.0\.0/8|{OCTET}\.(0\.0/16|{OCTET}\.(0/24|{OCTET}/32)))"))
        }
        "json-pointer" => matching("(/([^~]|~[01])*)?".into()),
        "byte" | "base64" => matching(base64("+/", "")),
        "base64url" => matching(base64("_-", "?")),
        // Any string is one of these, and the formats of numbers say nothing of a string.
        "binary" | "password" | "path" | "file-path" | "directory-path" | "unknown" | "int32"
        | "int64" | "float" | "double" => Some(Format::default()),
        _ => None,
    }
}
