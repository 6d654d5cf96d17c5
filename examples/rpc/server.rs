//! The server: one `async` function answers every request.

use crate::protocol::{Method, Request, Response};
use crate::support::{self, ServerArgs};
use netwright::codec::{JsonCodec, LengthFieldCodec};
use netwright::handlers::ReadTimeoutHandler;
use netwright::prelude::*;
use netwright::service::AsyncHandler;
use std::time::Duration;

/// An `Err` would close the connection, so a call that fails says so in its response.
async fn answer(request: Request) -> Result<Response> {
    let result = match request.method {
        Method::Ping => Ok(0),
        Method::Add(a, b) => a.checked_add(b).ok_or("the sum is out of range"),
        Method::Divide(_, 0) => Err("division by zero"),
        Method::Divide(a, b) => a.checked_div(b).ok_or("the quotient is out of range"),
        Method::Sleep(millis) => {
            let event_loop = EventLoop::current().expect("handlers run on a loop");
            event_loop.schedule(Duration::from_millis(millis.into()), || {})?.future().await?;
            Ok(millis.into())
        }
    };
    Ok(Response { id: request.id, result: result.map_err(String::from) })
}

pub fn run(args: &ServerArgs, heartbeat: Duration) -> Result<()> {
    let group = args.start()?;
    let server = ServerBootstrap::new()
        .group(&group, &group)
        .child_pipeline(move || {
            pipeline![
                ReadTimeoutHandler::new(3 * heartbeat),
                LengthFieldCodec::u32().max_frame_size(64 << 10),
                JsonCodec::new(),
                AsyncHandler::new(answer).unordered(),
            ]
        })
        .bind(&args.listen)
        .wait()?;
    support::serve_until_signal(server.local_addr(), &group)
}
