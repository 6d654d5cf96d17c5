//! An axum router, unchanged, as the end of a pipeline.

mod support;

use axum::Router;
use axum::routing::{get, post};
use clap::Parser;
use netwright::http::HttpServerCodec;
use netwright::http::tower::TowerService;
use netwright::prelude::*;

fn app() -> Router {
    Router::new()
        .route("/", get(|| async { "Hello from axum!\n" }))
        .route("/echo", post(|body: axum::body::Body| async { body }))
}

fn main() -> Result<()> {
    let args = support::ServerArgs::parse();
    let (group, app) = (args.start()?, app());
    let server = ServerBootstrap::new()
        .group(&group, &group)
        .child_pipeline(move || pipeline![HttpServerCodec::new(), TowerService::new(app.clone())])
        .bind(&args.listen)
        .wait()?;
    support::serve_until_signal(server.local_addr(), &group)
}
