# Untested: this file has never been built.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock ./
COPY .cargo .cargo
COPY crates crates
COPY dev dev
RUN cargo build --release --locked --package sameworld

FROM debian:bookworm-slim
# Debian's mirrors drop old versions, so a pin would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home sameworld
COPY --from=build /source/target/release/sameworld /usr/local/bin/
USER 1000
WORKDIR /home/sameworld
EXPOSE 7463
ENTRYPOINT ["sameworld"]
CMD ["serve", "--listen", "0.0.0.0:7463"]
