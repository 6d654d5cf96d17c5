//! Gets an HTTP or HTTPS URL, and streams the body to standard output.

use clap::Parser;
use netwright::handlers::ReadTimeoutHandler;
use netwright::http::types::Uri;
use netwright::http::{HttpClientCodec, Part, Request, RequestPart, ResponsePart, StatusCode, types};
use netwright::prelude::*;
use netwright::tls::{ClientTls, Tls};
use std::io::{Write, stdout};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

/// Gets a URL and prints its body. It fails unless the status is 2xx and the whole body arrives.
#[derive(Parser)]
struct Args {
    /// An http:// or https:// URL.
    url: Uri,
    /// Trusts the roots in this PEM file too.
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
}

struct Fetch {
    url: Uri,
    status: StatusCode,
    done: Arc<Promise<StatusCode>>,
}

#[handler(writes = RequestPart)]
impl Fetch {
    fn channel_active(&mut self, ctx: &mut Context<Self>) -> Result<()> {
        let request = types::Request::get(&self.url).header("User-Agent", "netwright-fetch").body("")?;
        ctx.write_and_flush(Request::from(request).with_header("Connection", "close"));
        Ok(())
    }

    fn channel_read(&mut self, _: &mut Context<Self>, part: ResponsePart) -> Result<()> {
        let last = matches!(part, Part::Full(_) | Part::End(_));
        let bytes = match part {
            Part::Full(response) | Part::Head(response) => {
                self.status = response.status();
                response.into_body()
            }
            Part::Data(bytes) => bytes,
            Part::End(_) => ByteBuf::new(),
        };
        // This loop has nothing else to do, so it may wait for whoever reads the output.
        stdout().write_all(&bytes)?;
        if last {
            stdout().flush()?;
            self.done.try_success(self.status);
        }
        Ok(())
    }

    fn exception_caught(&mut self, ctx: &mut Context<Self>, error: Error) {
        self.done.try_failure(error);
        ctx.abort();
    }

    fn channel_inactive(&mut self, _: &mut Context<Self>) {
        self.done.try_failure(ChannelError::Closed);
    }
}

fn main() -> Result<()> {
    let Args { url, ca } = Args::parse();
    let (tls, usual_port) = match (url.scheme_str(), ca) {
        (Some("http"), _) => (None, 80),
        (Some("https"), None) => (Some(ClientTls::new()?), 443),
        (Some("https"), Some(ca)) => (Some(ClientTls::builder().add_roots(ca).build()?), 443),
        _ => return Err(Error::other(format!("{url} is not an http:// or https:// URL"))),
    };
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']).to_owned();
    let port = url.port_u16().unwrap_or(usual_port);
    let done = Arc::new(Promise::new());
    let (finished, name) = (done.future(), host.clone());
    let client = Bootstrap::new().pipeline(move || {
        pipeline![
            ReadTimeoutHandler::new(Duration::from_secs(30)),
            if let Some(tls) = &tls {
                Tls::client(tls, &name)
            },
            HttpClientCodec::new(),
            Fetch { url: url.clone(), status: StatusCode::OK, done: done.clone() },
        ]
    });
    client.connect((host.as_str(), port)).wait()?;
    match finished.wait()? {
        status if status.is_success() => Ok(()),
        status => Err(Error::other(format!("the server answered {status}"))),
    }
}
