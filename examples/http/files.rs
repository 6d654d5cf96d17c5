//! The files below one directory, and nothing outside it.

use netwright::http::Response;
use netwright::prelude::*;
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Component, Path, PathBuf};

pub struct Files {
    root: PathBuf,
}

impl Files {
    pub fn below(dir: &Path) -> Result<Self> {
        // The final dot makes anything but a directory an error.
        let root = dir.join(".").canonicalize();
        Ok(Self { root: root.map_err(|error| Error::other(format!("cannot serve {dir:?}: {error}")))? })
    }

    /// The regular file at a percent-encoded relative path.
    ///
    /// Links are resolved before the file is opened, so whoever can rename things below the root is trusted.
    pub fn get(&self, encoded: &str) -> Option<Response> {
        let decoded: Vec<u8> = percent_encoding::percent_decode_str(encoded).collect();
        let relative = Path::new(OsStr::from_bytes(&decoded));
        if !relative.components().all(|component| matches!(component, Component::Normal(_))) {
            return None;
        }
        let path =
            self.root.join(relative).canonicalize().ok().filter(|path| path.starts_with(&self.root))?;
        // Opening a FIFO would otherwise wait for a writer.
        let file =
            File::options().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOFOLLOW).open(path).ok()?;
        let kind = mime_guess::from_path(relative).first_raw().unwrap_or("application/octet-stream");
        let response = Response::ok().with_header("Server", "Netwright").with_header("Content-Type", kind);
        Some(response.with_file(FileRegion::whole(file).ok()?))
    }
}
