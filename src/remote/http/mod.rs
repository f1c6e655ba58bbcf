//! An HTTP request as shell text for curl, and what that prints as a response.

pub mod shared;

use super::reply::Section;
use crate::base::limits;
use crate::base::shell::{print_bytes, quote};
use crate::host::{Request, Response, Route, Trust};

pub fn fetch_script(request: &Request) -> String {
    with_ca(request, format!("rk_http {} {}", limits::OUTPUT_BYTES, quote(&curl_options(request))))
}

/// Runs `curl`, which must read its options from stdin, for a request.
pub fn feed_curl(request: &Request, curl: &str) -> String {
    with_ca(request, format!("{} | {curl}", print_bytes(curl_options(request).as_bytes())))
}

/// Gives a run of curl the pipe from which it reads the request's CA, if that has one.
fn with_ca(request: &Request, fed: String) -> String {
    match &request.trust {
        Trust::CaPem(pem) => format!("{} | {{ {fed}; }} 5<&0", print_bytes(pem)),
        _ => fed,
    }
}

fn curl_options(request: &Request) -> String {
    let mut options = vec![("url", request.url.clone()), ("max-time", request.timeout.as_secs().max(1).to_string())];
    options.extend(request.headers.iter().map(|header| ("header", header.clone())));
    options.extend(
        request.identity.iter().flat_map(|(cert, key)| [("cert", cert.replace(':', r"\:")), ("key", key.clone())]),
    );
    match &request.route {
        Route::Environment => {}
        Route::Direct => options.push(("noproxy", "*".into())),
        // An empty list overrides the shell's own `no_proxy`.
        Route::Via(proxy) => options.extend([("proxy", proxy.clone()), ("noproxy", String::new())]),
    }
    options.extend(request.body.clone().map(|body| ("data-binary", body)));
    let switch = |on: bool, name| if on { name } else { "" };
    let mut switches =
        [switch(request.verbose, "verbose\n"), switch(request.http1, "http1.1\n"), switch(request.head, "head\n")]
            .concat();
    // Without a `capath` that holds no certificate, curl would go on trusting the system's authorities as well.
    let only_trust = |path: &str| [("cacert", path.to_owned()), ("capath", "/proc/self/fdinfo".into())];
    match &request.trust {
        Trust::System => {}
        Trust::CaFile(path) => options.extend(only_trust(path)),
        Trust::CaPem(_) => options.extend(only_trust("/dev/fd/5")),
        Trust::Unverified => switches += "insecure\n",
    }
    let escape = |value: &str| value.replace('\\', r"\\").replace('"', "\\\"").replace(['\n', '\r', '\0'], " ");
    options.iter().map(|(name, value)| format!("{name} = \"{}\"\n", escape(value))).collect::<String>() + &switches
}

pub fn response(section: &Section) -> Response {
    let last = section.0.len().saturating_sub(1);
    let log = section.text(last);
    // curl reports a status even if the transfer then fails.
    let whole = last == 2 && !log.lines().any(|line| line.starts_with("curl: ("));
    let status = section.text(1).parse().ok().filter(|status| whole && *status > 0);
    Response { status, body: section.bytes(0).to_vec(), log }
}
