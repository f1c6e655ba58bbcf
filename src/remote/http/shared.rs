//! Several requests from one curl, which costs a host more to start than most of them.
//!
//! A reply that is not exactly as expected gives None, and each request is then made again by itself.

use super::{curl_options, response, with_ca};
use crate::base::limits;
use crate::base::shell::quote;
use crate::host::{Request, Response, Trust};
use crate::remote::reply::Section;

/// How curl says that it could not pass a body on.
const CANNOT_WRITE: &str = "curl: (23)";

/// Only requests that do no harm if they are repeated. Two to one port, or through one proxy, could share a connection,
/// and the second would show no handshake. There is one pipe for a CA. For HEAD, curl prints more than it counts as the body.
pub fn can_fetch_together(one: &Request, other: &Request) -> bool {
    let is_plain = |it: &Request| it.body.is_none() && !it.head && it.route.proxy().is_none();
    let needs_pipe = [one, other].map(|it| matches!(it.trust, Trust::CaPem(_)));
    let origin = |it: &Request| url::Url::parse(&it.url).ok().map(|url| url.origin());
    needs_pipe != [true; 2]
        && is_plain(one)
        && is_plain(other)
        && origin(one).zip(origin(other)).is_some_and(|(one, other)| one != other)
}

pub fn fetch_script(requests: &[&Request], marker: &str) -> String {
    let field = format!(r"\nrk-{marker}-f\n");
    let each = format!(
        "silent\nshow-error\ngloboff\noutput = /dev/fd/3\nwrite-out = \"{field}%{{http_code}} %{{size_download}}{field}\"\n"
    );
    let options: Vec<String> = requests.iter().map(|request| curl_options(request) + &each).collect();
    let fetch = format!("rk_http_many {} {}", limits::OUTPUT_BYTES, quote(&options.join("next\n")));
    requests.iter().fold(fetch, |fetch, request| with_ca(request, fetch))
}

/// The bodies come without separators, so their sizes must add up.
pub fn responses(requests: &[&Request], section: &Section) -> Option<Vec<Response>> {
    let mut bodies = section.bytes(0);
    let of = |(at, request): (usize, &&Request)| {
        let (log, printed) = (section.text(2 * at + 1), section.text(2 * at + 2));
        let (status, size) = printed.split_once(' ').filter(|_| !log.contains(CANNOT_WRITE))?;
        let body = bodies.split_off(..size.parse().ok()?)?;
        // One verbose request makes all of them so.
        let lines = log.lines().filter(|line| request.verbose || !line.starts_with(['*', '<', '>', '{', '}']));
        let log = lines.collect::<Vec<_>>().join("\n").into_bytes();
        Some(response(&Section(vec![body.to_vec(), status.into(), log])))
    };
    let responses = requests.iter().enumerate().map(of).collect::<Option<_>>()?;
    (bodies.is_empty() && section.0.len() == 2 * requests.len() + 2).then_some(responses)
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use super::*;
    use crate::remote::http;
    use crate::remote::shell::tests::run_here;

    /// A request to a server that answers with `rest` after the status line.
    fn served(status: u16, rest: &[u8]) -> Request {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        let answer = [format!("HTTP/1.1 {status} X\r\nConnection: close\r\n").as_bytes(), rest].concat();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
                let _ = stream.write_all(&answer);
            }
        });
        Request { timeout: std::time::Duration::from_secs(60), ..Request::nearby(url, Trust::System) }
    }

    fn together(requests: &[Request]) -> Option<Vec<Response>> {
        let requests: Vec<&Request> = requests.iter().collect();
        responses(&requests, &run_here(&fetch_script(&requests, "m")))
    }

    #[test]
    fn each_request_gets_the_answer_that_it_gets_alone() {
        let requests = [
            served(200, b"Content-Length: 6\r\n\r\n\0\xff\n'\n\n"),
            Request::nearby("http://127.0.0.1:1/", Trust::System),
            served(204, b"\r\n"),
            Request { verbose: true, ..served(401, b"X-Why: it's 100%\r\nContent-Length: 2\r\n\r\nno") },
            served(200, b"Transfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n"),
            served(200, b"Content-Length: 9\r\n\r\ncut"),
            served(200, b"Content-Encoding: gzip\r\nContent-Length: 3\r\n\r\nraw"),
            served(503, &[b"\r\n".as_slice(), &[b'x'; 300_000]].concat()),
        ];
        let seen = |it: &Response| (it.status, it.body.clone(), it.failure(), it.header("x-why").map(String::from));
        let alone = requests.each_ref().map(|it| seen(&response(&run_here(&http::fetch_script(it)))));
        let statuses = [Some(200), None, Some(204), Some(401), Some(200), None, Some(200), Some(503)];
        assert_eq!(alone.each_ref().map(|it| it.0), statuses);
        assert_eq!(alone[3].3.as_deref(), Some("it's 100%"));
        assert!(together(&requests).unwrap().iter().map(seen).eq(alone));
    }

    #[test]
    fn a_body_over_the_limit_gives_no_answer_at_all() {
        let flood = served(200, &[b"\r\n".to_vec(), vec![b'x'; limits::OUTPUT_BYTES + 1]].concat());
        assert_eq!(together(&[flood, served(200, b"\r\nok")]), None);
    }

    #[test]
    fn bodies_that_do_not_fit_their_sizes_give_no_answer_at_all() {
        let request = Request::get("", Trust::System);
        let of = |fields: &[&str]| {
            let section = Section(fields.iter().map(|field| field.as_bytes().to_vec()).collect());
            responses(&[&request, &request], &section).is_some()
        };
        assert!(of(&["abc", "", "200 1", "", "200 2", ""]));
        assert!(!of(&["abc", "", "200 1", "", "200 1", ""]));
        assert!(!of(&["abc", "", "200 1", "", "200 3", ""]));
        assert!(!of(&["", "curl: (23) Failure writing output", "200 0", "", "200 0", ""]));
        assert!(!of(&["a", "", "200 1", ""]));
    }
}
