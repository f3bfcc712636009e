//! The server that the browser talks to.

use super::link::Link;
use super::overview::Overview;
use super::stock::Stock;
use super::{Session, onward};
use crate::render::TraceFormat;
use serde_json::json;
use std::net::{IpAddr, TcpListener};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};
use std::{io, thread};
use tiny_http::{Header, Method, Request, Response, Server};

const HTML: &str = "text/html; charset=utf-8";
const CSS: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";
const JSON: &str = "application/json";
const TEXT: &str = "text/plain; charset=utf-8";

const KNOCKOUT: &str = "/knockout-3.5.0.js";
const ADDITIONS: &str =
    r#"<link rel="stylesheet" href="hustings.css"><script src="hustings.js" defer></script>"#;
/// Nothing inline runs and nothing is fetched from elsewhere. Knockout compiles its bindings.
const POLICY: &str = "default-src 'self'; script-src 'self' 'unsafe-eval'; frame-ancestors 'none'";

pub(crate) struct Site {
    server: Server,
    is_private: bool,
    /// Sent with every answer, so that an open page notices when another server has the port.
    started: String,
    session: Session,
    stock: Stock,
    /// The path, type and content of all that never changes.
    files: Vec<(&'static str, &'static str, String)>,
}

type Refusal = (u16, String);

impl Site {
    pub fn new(listener: TcpListener, session: Session, overview: &Overview) -> io::Result<Self> {
        let stock = Stock::start(session.clone())?;
        let [page, style, script, knockout] =
            stock.built_in(["/", "/app.css", "/app.js", KNOCKOUT])?;
        // The stock script needs these fields. Ours takes the panel that shows them off the page.
        let status = json!({
            "done": true, "model": overview.model, "properties": [],
            "state_count": "", "unique_state_count": "", "max_depth": "",
        });
        let page = page.replace(r#" onclick="runToCompletion()""#, "");
        // The stock script would load a link one step at a time. Ours loads it at once.
        let script = script.replace("window.onhashchange();", "");
        // Its keys would leave the run if they were pressed before ours has loaded.
        let page = page.replace(r#" data-bind="event: {keydown: onKeyDown}""#, "");
        let files = vec![
            ("/", HTML, page.replace("</head>", &format!("{ADDITIONS}</head>"))),
            ("/app.css", CSS, style),
            ("/app.js", SCRIPT, script),
            (KNOCKOUT, SCRIPT, knockout),
            ("/hustings.css", CSS, include_str!("hustings.css").into()),
            ("/hustings.js", SCRIPT, include_str!("hustings.js").into()),
            ("/favicon.ico", "image/x-icon", String::new()),
            ("/.status", JSON, status.to_string()),
            ("/.overview", JSON, serde_json::to_string(overview)?),
        ];
        // Connections inherit this. Without it each answer waits 40 ms for an acknowledgement.
        socket2::SockRef::from(&listener).set_tcp_nodelay(true)?;
        let is_private = listener.local_addr()?.ip().is_loopback();
        let server = Server::from_listener(listener, None).map_err(io::Error::other)?;
        let started = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos().to_string();
        Ok(Self { server, is_private, started, session, stock, files })
    }

    /// Answers requests, one at a time, until `stop` is set.
    pub fn serve(&self, stop: &AtomicBool) -> io::Result<()> {
        while !stop.load(Ordering::Relaxed) {
            let Some(request) = self.server.recv_timeout(Duration::from_millis(100))? else {
                continue;
            };
            let (status, kind, body) = match self.answer(&request) {
                Ok((kind, body)) => (200, kind, body),
                Err((status, reason)) => (status, TEXT, reason),
            };
            let mut response = Response::from_data(body).with_status_code(status);
            for (name, value) in [
                ("Content-Type", kind),
                ("Content-Security-Policy", POLICY),
                ("X-Content-Type-Options", "nosniff"),
                // The next model may be served at the same address.
                ("Cache-Control", "no-store"),
                ("Server-Started", &self.started),
            ] {
                response.add_header(Header::from_bytes(name, value).expect("the header is ASCII"));
            }
            // A client that has gone, or reads slowly, must not hold up the others.
            thread::Builder::new().spawn(move || request.respond(response))?;
        }
        Ok(())
    }

    fn answer(&self, request: &Request) -> Result<(&'static str, String), Refusal> {
        let host = request.headers().iter().find(|header| header.field.equiv("Host"));
        if self.is_private && !host.is_none_or(|host| is_literal_or_local(host.value.as_str())) {
            return Err((403, "open this page as localhost, or by its IP address".into()));
        } else if !matches!(request.method(), Method::Get | Method::Head) {
            return Err((405, "this server only answers GET".into()));
        }
        let (session, url) = (&self.session, request.url());
        let missing = |error: crate::Error| (404, error.to_string());
        session.forget_if_large().map_err(missing)?;
        let about = |topic| url.strip_prefix(topic).map(Link::new);
        let onward = |link, extend| match session.onward(&link, extend) {
            Ok(link) => Ok((JSON, json!({ "link": link }).to_string())),
            Err(error) => Ok((JSON, json!({ "note": error.to_string() }).to_string())),
        };

        if let Some((_, kind, content)) = self.files.iter().find(|it| it.0 == Link::new(url).path) {
            Ok((kind, content.clone()))
        } else if let Some(link) = about("/.view") {
            Ok((JSON, json!(session.view(&link).map_err(missing)?).to_string()))
        } else if let Some(link) = about("/.download") {
            let format = TraceFormat::of(link.get("as").unwrap_or_default().as_ref());
            let file = session.download(&link, format.map_err(missing)?).map_err(missing)?;
            Ok(("application/octet-stream", file))
        } else if let Some(link) = about("/.violate") {
            onward(link, onward::violate)
        } else if let Some(link) = about("/.settle") {
            onward(link, onward::settle)
        } else if let Some(link) = about("/.states") {
            if !matches!(link.path, "" | "/") {
                session.run(&link).map_err(missing)?;
            }
            let states = self.stock.states(&format!("/.states{}", link.path));
            Ok((JSON, states.map_err(|error| (502, error.to_string()))?))
        } else {
            Err((404, "there is no such page".into()))
        }
    }
}

/// Any other name could be a web site's own, pointed at this machine in order to read the page.
fn is_literal_or_local(host: &str) -> bool {
    let name = match host.strip_prefix('[') {
        Some(bracketed) => bracketed.split(']').next(),
        None => host.split(':').next(),
    };
    name.is_some_and(|it| it.eq_ignore_ascii_case("localhost") || it.parse::<IpAddr>().is_ok())
}

#[test]
fn only_localhost_and_addresses_are_local_names() {
    let local = ["localhost:3000", "LOCALHOST", "127.0.0.1:80", "[::1]:3000"];
    assert!(local.into_iter().all(is_literal_or_local));
    assert!(
        !["example.test:3000", "localhost.example.test", ""].into_iter().any(is_literal_or_local)
    );
}
