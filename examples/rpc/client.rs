//! The client: concurrent calls over a connection that is watched, and made again when it is lost.

use crate::protocol::{Method, Request, Response};
use netwright::client::{Backoff, Call, Reconnecting, Requests};
use netwright::codec::{JsonCodec, LengthFieldCodec};
use netwright::handlers::{IdleState, IdleStateEvent, IdleStateHandler};
use netwright::prelude::*;
use std::collections::VecDeque;
use std::time::Duration;

/// Less than the server takes at once, so that it always goes on reading, and sees the pings.
const MAX_IN_FLIGHT: usize = 100;

/// Pings a quiet server, and gives up on one that stays quiet.
struct Heartbeat;

#[handler(writes = Call<Request, Response>)]
impl Heartbeat {
    fn channel_active(&mut self, _: &mut Context<Self>) {
        tracing::info!("connected");
    }

    fn user_event_triggered(&mut self, ctx: &mut Context<Self>, event: UserEvent) {
        match event.downcast_ref() {
            Some(IdleStateEvent { state: IdleState::Reader, first: false }) => {
                tracing::warn!("the server does not answer pings");
                ctx.abort();
            }
            // Nobody waits for the answer: its arrival is all that counts.
            Some(IdleStateEvent { .. }) => ctx.write_and_flush(Call::one_way(Method::Ping)),
            None => ctx.fire_user_event_triggered(event),
        }
    }
}

fn parse(command: &str) -> Option<Method> {
    Some(match command.to_lowercase().split_whitespace().collect::<Vec<_>>()[..] {
        ["add", a, b] => Method::Add(a.parse().ok()?, b.parse().ok()?),
        ["divide", a, b] => Method::Divide(a.parse().ok()?, b.parse().ok()?),
        ["sleep", millis] => Method::Sleep(millis.parse().ok()?),
        _ => return None,
    })
}

pub fn run(addr: &str, heartbeat: Duration) -> Result<()> {
    crate::support::log_to_stderr();
    let bootstrap = Bootstrap::new().pipeline(move || {
        pipeline![
            IdleStateHandler::new(heartbeat, heartbeat, Duration::ZERO),
            LengthFieldCodec::u32(),
            JsonCodec::new(),
            Requests::by_id(
                |request: &mut Request, id| request.id = id,
                |response: &Response| Some(response.id)
            )
            .max_in_flight(MAX_IN_FLIGHT)
            .timeout(Duration::from_secs(90)),
            Heartbeat,
        ]
    });
    let backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(2)).max_attempts(30);
    let server = Reconnecting::start(bootstrap, addr, backoff)?;

    let mut printed = VecDeque::<ChannelFuture>::new();
    for command in std::io::stdin().lines() {
        let command = command?.trim().to_owned();
        let Some(method) = parse(&command) else {
            println!("{command}: expected `add A B`, `divide A B` or `sleep MILLIS`");
            continue;
        };
        let done = Promise::new();
        printed.push_back(done.future());
        server.connected().wait()?.call(method).add_listener(move |response| {
            match response {
                Ok(Response { result: Ok(value), .. }) => println!("{command} = {value}"),
                Ok(Response { result: Err(refusal), .. }) => {
                    println!("{command}: {}", refusal.escape_debug())
                }
                Err(error) => println!("{command}: {error}"),
            }
            done.try_success(());
        });
        // Long input waits here, and not in memory.
        if let Some(oldest) = (printed.len() > 10 * MAX_IN_FLIGHT).then(|| printed.pop_front()).flatten() {
            oldest.wait()?;
        }
    }
    printed.iter().try_for_each(ChannelFuture::wait)?;
    server.stop().wait()
}
