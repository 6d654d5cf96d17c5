//! The manual's pages, so that their examples run as doctests. `tests/manual` covers the tutorial.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[doc = include_str!(concat!("../../", $path))]
        mod $name {}
    )*};
}

pages! {
    readme: "README.md",
    buffers: "docs/buffers.md",
    channels: "docs/channels.md",
    clients: "docs/clients.md",
    codecs: "docs/codecs.md",
    compression: "docs/compression.md",
    defaults: "docs/defaults.md",
    ecosystem: "docs/ecosystem.md",
    from_netty: "docs/from-netty.md",
    http: "docs/http.md",
    macros: "docs/macros.md",
    observability: "docs/observability.md",
    pipeline: "docs/pipeline.md",
    threads: "docs/threads.md",
    tls: "docs/tls.md",
    udp_unix_proxy: "docs/udp-unix-proxy.md",
    websocket: "docs/websocket.md",
}
