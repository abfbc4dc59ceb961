//! The detection, with real git.
#![cfg(test)]

mod landing;
mod resolutions;
mod rework;
mod support;
