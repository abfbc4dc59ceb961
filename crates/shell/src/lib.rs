//! What a shell command line shows and changes. Internal to sameworld.
