//! Buffers and their pool, through the public API.

mod byte_buf;
mod file_region;
mod model;
mod out_buf;
mod pool;
mod text;
